"""A stand-in for tf2_msgs, which PyPI lacks. It carries real transforms inside a Path."""

from geometry_msgs.msg import Point, Pose, PoseStamped
from nav_msgs.msg import Path as _Path
from std_msgs.msg import Header


class Path(_Path):
    __module__ = _Path.__module__  # the message's C code checks the name of its class

    def __init__(self, transforms):
        super().__init__()
        for each in transforms:
            frames = f"{each.header.frame_id} > {each.child_frame_id}"
            shift, turn = each.transform.translation, each.transform.rotation
            pose = Pose(position=Point(x=shift.x, y=shift.y, z=shift.z), orientation=turn)
            header = Header(stamp=each.header.stamp, frame_id=frames)
            self.poses.append(PoseStamped(header=header, pose=pose))


TFMessage = Path
