"""A batch of any size. In tests/, run: python -m support.shifts FIRST_SEED COUNT"""

from support import batch, shifts

batch.main(shifts.play)
