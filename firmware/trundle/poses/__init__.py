"""Where things have been: the pose history, tracks, and the frames between them."""

from trundle.compat import TYPE_CHECKING

if TYPE_CHECKING:
    from trundle.poses.pose_history import PoseHistory as PoseHistory
else:

    def __getattr__(name: str) -> object:
        """Load `PoseHistory` on first use, so that a robot's core does not pay RAM for it."""
        # MicroPython also comes here for `from trundle.poses import module`.
        is_class = name == "PoseHistory"
        path = "trundle.poses." + ("pose_history" if is_class else name)
        try:
            module = __import__(path, None, None, ("__name__",))
        except ImportError as error:
            if f"'{path}'" in str(error):
                raise AttributeError(f"trundle.poses has no {name!r}")  # noqa: B904
            raise
        return module.PoseHistory if is_class else module
