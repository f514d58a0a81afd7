"""A panel of LLM judges: is it better than its best judge, and which answers need a person?

python examples/judge_panel.py

The judges are simulated. Put your own in `ask_judges`, and your reviewers' labels in `audit`.
It writes judge_panel.html and review_queue.csv.
"""

import csv
from pathlib import Path

import numpy as np

from votary import Auto, Certified, Votes, compare

CLASSES = np.array(["fail", "pass"], dtype=object)
# Each judge's model family, its skill, and its price for 1,000 calls.
JUDGES = {
    "large/rubric": ("large", 1.35, 10.0),
    "large/short": ("large", 1.15, 6.0),
    "medium/rubric": ("medium", 1.25, 3.0),
    "medium/short": ("medium", 1.05, 2.0),
    "open/rubric": ("open", 1.15, 0.8),
    "open/short": ("open", 0.8, 0.5),
    "tiny/rubric": ("tiny", 0.9, 0.2),
}

random = np.random.default_rng(0)
answers = [f"answer-{number:04}" for number in range(5000)]
is_good = (random.random(len(answers)) < 0.6).astype(int)


def ask_judges() -> Votes:
    """Hard answers mislead every judge, a family shares its slips, and a few calls fail."""
    hardness = random.normal(size=len(answers))
    slips = {family: random.normal(size=len(answers)) for family, _, _ in JUDGES.values()}
    table = {}
    for name, (family, skill, _) in JUDGES.items():
        noise = 0.35 * hardness + 0.75 * slips[family] + 0.55 * random.normal(size=len(answers))
        table[name] = CLASSES[is_good ^ (noise > skill)]
        table[name][random.random(len(answers)) < 0.002] = None
    return Votes.from_labels(table, items=answers)


def audit(size: int) -> dict[str, str]:
    """The truth of a random sample. Labelling only the doubtful ones would void the guarantee."""
    rows = random.choice(len(answers), size, replace=False)
    return {answers[row]: CLASSES[is_good[row]] for row in rows}


votes, truth = ask_judges(), audit(1200)

comparison = compare(votes, truth, costs={name: price for name, (_, _, price) in JUDGES.items()})
comparison.save("judge_panel.html")
print(comparison.verdict)
print("Judges worth their price:", ", ".join(comparison.panel.voters))

rule = Certified(Auto(), max_error=0.02).fit(votes, truth)
print(rule.explain())
decision = rule.decide(votes)
queue = [row for row in decision.review_order() if answers[row] not in truth]
with Path("review_queue.csv").open("w", newline="", encoding="utf-8") as file:
    writer = csv.writer(file)
    writer.writerow(["item", "suggested", "confidence", "reason"])
    for row in queue:
        confidence = f"{decision.confidence[row]:.3f}"
        writer.writerow([answers[row], decision.winners[row], confidence, decision.reasons[row]])

wrong = (decision.winners != CLASSES[is_good])[decision.accepted]
print(
    f"Accepted {len(wrong):,} of {len(answers):,}. The simulation knows: {wrong.sum()} are wrong."
)
print(f"{len(queue):,} are in review_queue.csv, least sure first.")
