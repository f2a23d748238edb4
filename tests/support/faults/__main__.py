"""A batch of any size. In tests/, run: python -m support.faults FIRST_SEED COUNT"""

from support import batch, faults

batch.main(faults.play)
