"""Writes the small, made-up files that docs/examples.md uses, into the current folder."""

from __future__ import annotations

import csv
import datetime
import random
import re
import textwrap
from pathlib import Path

random.seed(0)

SENTENCES = [
    "The {person} {went} to the {place}, and found a {thing} there.",
    '"Where is my {thing}?" {said} the {person}.',
    "At {hour}, the {person} {went} into the {place}.",
    "Nobody in {town} had seen such a {thing} before {hour}.",
    "The {person} {said} that {town} was far from the {place}.",
]
ANY_NOVEL = {
    "went": ["walked", "hurried", "crept", "ran"],
    "said": ["said", "cried", "whispered", "asked"],
    "hour": ["dawn", "noon", "dusk", "midnight"],
}
NOVELS = {
    "sea": {
        "person": ["captain", "mate", "boatswain", "cook"],
        "place": ["deck", "cabin", "galley", "hold"],
        "thing": ["rope", "sail", "chart", "compass"],
        "town": ["Cape Horn", "Port Royal"],
    },
    "crime": {
        "person": ["inspector", "constable", "butler", "widow"],
        "place": ["library", "cellar", "study", "attic"],
        "thing": ["letter", "dagger", "glove", "key"],
        "town": ["Scotland Yard", "Baker Street"],
    },
}
REMARKS = ["The {part} was {verdict}.", "I found the {part} {verdict}.", "Such a {verdict} {part}!"]
VERDICTS = {
    "good": ["superb", "moving", "clever", "fine"],
    "bad": ["dull", "silly", "flat", "weak"],
}
HOBBIES = [
    ["Tent", "Sleeping Bag", "Camping Stove", "Head Torch"],
    ["Flour", "Yeast", "Loaf Tin", "Oven Gloves"],
    ["Easel", "Canvas", "Oil Paints", "Brush Set"],
    ["Trowel", "Seeds", "Compost", "Watering Can"],
]


# A cloud is in the sky in the early years, and holds files in the late ones.
NEWS = {
    "weather": ["rain", "wind", "storm", "sky", "thunder", "frost", "mist", "sunshine"],
    "computers": ["server", "backup", "software", "network", "storage", "login", "files", "app"],
    "sport": ["match", "goal", "team", "coach", "league", "season", "striker", "stadium"],
}
FAULTS = ["leaks", "rattles", "overheats", "will not start", "shows an error", "loses power"]
MACHINES = ["dishwasher", "freezer", "kettle", "boiler", "dryer", "toaster", "blender", "heater"]
RARE_NOTE = "The kettle is furred with limescale, so descale it with vinegar."


def filled(sentences: list[str], words: dict[str, list[str]]) -> str:
    return re.sub(r"{(\w+)}", lambda slot: random.choice(words[slot[1]]), random.choice(sentences))


def write_novels() -> None:
    Path("novels").mkdir(exist_ok=True)
    for genre, words in NOVELS.items():
        for number in (1, 2, 3):
            text = " ".join(filled(SENTENCES, ANY_NOVEL | words) for _ in range(1500))
            Path("novels", f"{genre}-{number}.txt").write_text(textwrap.fill(text) + "\n")


def write_reviews() -> None:
    with open("reviews.csv", "w", newline="") as file:
        (table := csv.writer(file)).writerow(["label", "review"])
        for label in random.choices(list(VERDICTS), k=2000):
            verdicts = VERDICTS[label] * 4 + VERDICTS["good"] + VERDICTS["bad"]
            words = {"part": ["plot", "acting", "music", "ending"], "verdict": verdicts}
            table.writerow([label, " ".join(filled(REMARKS, words) for _ in range(9))])


def write_purchases() -> None:
    rows = [
        [
            f"shopper {number}",
            item,
            datetime.date(2024, 1, 1) + datetime.timedelta(random.randrange(365)),
        ]
        for number in range(2000)
        for item in random.sample(random.choice(HOBBIES), 3)
        + random.sample(random.choice(HOBBIES), 1)
    ]
    random.shuffle(rows)
    with open("purchases.csv", "w", newline="") as file:
        csv.writer(file).writerows([["shopper", "product", "date"], *rows])


def write_news() -> None:
    with open("news.csv", "w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["id", "year", "text"])
        for number in range(1200):
            year = random.choice([1990, 2020])
            subject = random.choice(list(NEWS))
            words = random.choices([*NEWS[subject], "the", "and"], k=40)
            if subject == ("weather" if year == 1990 else "computers"):
                words.insert(random.randrange(40), "cloud")
            table.writerow([f"news-{number}", year, " ".join(words)])


def write_notes() -> None:
    with open("notes.csv", "w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["note"])
        for _ in range(999):
            words = {"machine": MACHINES, "fault": FAULTS, "hour": ANY_NOVEL["hour"]}
            table.writerow([filled(["The {machine} {fault} at {hour}, so call us."], words)])
        table.writerow([RARE_NOTE])


if __name__ == "__main__":
    write_novels()
    write_reviews()
    write_purchases()
    write_news()
    write_notes()
