"""What a program does with `Frames` and with saved histories, on any runtime."""

from binascii import hexlify, unhexlify

from trundle.poses import saving
from trundle.poses.frames import Frames


def told(found):
    return list(found.position_m + found.quaternion_xyzw) if found else found.status


def built(case, **retention):
    frames = Frames(keep_s=case["keep_s"], **retention)
    for frame, parent, t_s, position_m, quaternion in case["pushes"]:
        if t_s is None:
            frames.set_fixed(frame, parent, position_m, quaternion)
        else:
            frames.push(frame, parent, t_s, position_m, quaternion)
    return frames


def answers(frames, queries):
    return [told((frames.lookup if len(q) == 3 else frames.lookup_across)(*q)) for q in queries]


def look_up(cases):
    return [answer for case in cases for answer in answers(built(case), case["queries"])]


def contents(path):
    with open(path, "rb") as file:
        return hexlify(file.read()).decode()


def written(path, digits):
    with open(path, "wb") as file:
        file.write(unhexlify(digits))
    return path


def save_again(frames_file, history_file, queries):
    frames = Frames.load(written("frames.poses", frames_file))
    frames.save("frames.poses")
    saving.save("history.poses", saving.load(written("history.poses", history_file)))
    try:
        Frames.load(written("cut.poses", frames_file[:-2]))
        refusal = None
    except ValueError as error:
        refusal = str(error)
    return [contents("frames.poses"), contents("history.poses"), answers(frames, queries), refusal]


def through_tum(tum_file):
    frames = Frames(4, trail_bytes=1024)
    frames.add("thinned", "world", 4, trail_bytes=1024)
    for frame in ("camera", "thinned"):
        frames.load_tum(written("in.tum", tum_file), frame, "world")
    frames.save_tum("out.tum", "camera")
    return [contents("out.tum"), [found.stamp for found in frames.poses("thinned")]]


def run(arguments):
    return globals()[arguments[0]](*arguments[1:])
