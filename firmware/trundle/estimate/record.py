"""The one record through which the rest of the core learns where the robot is and how it moves."""


class DockEstimate:
    """The robot in the frame of a dock, whose origin is the pose of a docked robot."""

    def __init__(self) -> None:
        self.sightings = 0  # How many were accepted. While it is 0, the rest means nothing.
        self.x_um = self.y_um = self.heading_urad = 0
        self.veer_urad_m = 0  # The turn for each metre that the wheels do not measure.
        self.marker_x_um = 0  # Where on the dock's axis the marker is.
        self.age_us = 0  # The time since the stamp of the last accepted sighting,
        self.blind_um = 0  # and the distance along the axis.
        self.outliers = 0  # The number of rejected sightings since then.


class Estimate:
    """Plain values. The estimator writes them, and motion only reads them."""

    def __init__(self, count_um: int, count_urad: int) -> None:
        # The encoders' resolution: how far one count moves a wheel, and how far it turns the robot.
        self.count_um = count_um
        self.count_urad = count_urad

        self.pose_known = True  # It is false from a reset until the robot is told where it is.
        self.expects_fixes = False  # The robot relies on fixes, and is lost without them.

        # The pose on the map.
        self.x_um = self.y_um = self.heading_urad = 0
        # Its standard deviations, renewed ten times a second. The position's is that of the
        # direction in which it is least certain.
        self.sigma_um = self.sigma_urad = 0
        # The part of those that comes from noisy fixes. It moves the pose of a robot at rest too.
        self.jitter_um = self.jitter_urad = 0
        # How far exact fixes have put the pose ahead of counts that come late, and how far round.
        self.early_um = self.early_urad = 0

        # The measured speed and turn rate, and the time constant of the turn rate's smoothing.
        self.v_um_s = self.w_urad_s = 0
        self.turn_smoothing_ms = 0
        # Each wheel's travel in the last tick, by its encoder.
        self.left_um = self.right_um = 0

        self.encoder_jumped = False  # That travel is impossible, so the pose leaves it out.
        self.gyro_in_use = False  # The turn is measured by the gyro, and not by the wheels.
        self.needs_rest = False  # The robot should not set off until the gyro's bias is known.
        self.warnings = 0  # These are the gyro's bits of `codes.WARNING_…`.
        self.slip_um = 0  # Wheel travel that did not move the robot; 0 until that is certain.
        self.blind_um = 0  # The distance driven since the last useful fix, if it expects fixes.
        self.outliers = 0  # The number of rejected fixes in a row that agree with each other.
        self.shift_unconfirmed = False  # The last fixes disagree with the pose; more must decide.
        self.shift_waits = False  # A fix that may move the pose a long way waits for the filter.

        self.dock = DockEstimate()
