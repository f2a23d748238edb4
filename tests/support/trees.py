"""Random trees of frames with lookups in them, and how far apart two answers are."""

from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

SCRIPTS = Path(__file__).parents[1] / "firmware" / "scripts"
START_S = 1_700_000_000


def random_tree(seed, queries=60):
    """Fixed and moving frames at uneven rates, some poses late, and now and then a second root."""
    random = np.random.default_rng(seed)
    names = [f"frame {number}" for number in range(random.integers(3, 10))]
    pushes = []
    for index, frame in enumerate(names[1:], 1):
        if index > 2 and random.random() < 0.1:
            continue
        parent = names[random.integers(index)]
        span_s = random.uniform(0, 1), random.uniform(5, 7)
        times_s = np.unique(np.round(START_S + random.uniform(*span_s, random.integers(1, 40)), 6))
        times_s = times_s[np.argsort(times_s - START_S + random.normal(0, 0.2, len(times_s)))]
        wildness = random.choice([0.001, 0.05, 3])
        quaternion = random.normal(size=4)
        for t_s in [None] if random.random() < 0.3 else times_s.tolist():
            quaternion = random.choice([-1, 1]) * (quaternion + random.normal(0, wildness, 4))
            quaternion /= np.linalg.norm(quaternion)
            pushes.append(
                [frame, parent, t_s, random.normal(0, 10, 3).tolist(), quaternion.tolist()]
            )

    def name():
        return "nowhere" if random.random() < 0.02 else names[random.integers(len(names))]

    def time_s():
        stamp_s = pushes[random.integers(len(pushes))][2]
        return (
            stamp_s
            if stamp_s and random.random() < 0.3
            else round(START_S + random.uniform(0, 7), 6)
        )

    def query(kind):
        if kind < 0.2:
            return [name(), time_s(), name(), time_s(), name()]
        return [name(), name(), None if kind < 0.3 else time_s()]

    asked = [query(kind) for kind in random.random(queries)]
    return {"keep_s": float(random.choice([4, 10])), "pushes": pushes, "queries": asked}


def worst_errors(poses, others):
    """In metres and degrees, between rows of x, y, z, qx, qy, qz, qw."""
    a, b = np.array(poses), np.array(others)
    turns = Rotation.from_quat(a[:, 3:]).inv() * Rotation.from_quat(b[:, 3:])
    return np.linalg.norm(a[:, :3] - b[:, :3], axis=1).max(), np.degrees(turns.magnitude()).max()


def assert_agree(ours, theirs, least):
    """Within 0.1 mm and 0.01°, with a refusal, which is a word, in the same places."""
    assert [isinstance(each, str) for each in ours] == [isinstance(each, str) for each in theirs]
    pairs = [pair for pair in zip(ours, theirs, strict=True) if not isinstance(pair[0], str)]
    error_m, error_deg = worst_errors(*zip(*pairs, strict=True))
    print(f"{len(pairs)} poses within {error_m * 1e3:.4f} mm and {error_deg:.6f}°", end=", ")
    print(f"{len(ours) - len(pairs)} refusals")
    assert min(len(pairs), len(ours) - len(pairs)) >= least
    assert error_m < 1e-4 and error_deg < 0.01
