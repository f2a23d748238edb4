"""Answers lookups with tf2's own BufferCore. It runs on the system's Python."""

import json
import sys

import tf2_py
from frames_runs import Tf2


class Judge(Tf2):
    """At Unix time tf2 interpolates to a quarter of a µs, in which these trees move 0.2 mm."""

    def stamp(self, t_s):
        return super().stamp(t_s and t_s - 1_699_999_000)


def answer(tree, query):
    try:
        if len(query) == 3:
            found = tree.lookup(*query)
        else:
            frame, t_s, in_frame, in_t_s, fixed = query
            stamps = tree.stamp(t_s), tree.stamp(in_t_s)
            found = tree.core.lookup_transform_full_core(
                in_frame, stamps[1], frame, stamps[0], fixed
            )
    except tf2_py.TransformException as error:
        return type(error).__name__
    move, turn = found.transform.translation, found.transform.rotation
    return [move.x, move.y, move.z, turn.x, turn.y, turn.z, turn.w]


answers = []
for case in json.load(sys.stdin):
    tree = Judge(case["keep_s"])
    for push in case["pushes"]:
        tree.push(*push)
    answers += [answer(tree, query) for query in case["queries"]]
json.dump(answers, sys.stdout)
