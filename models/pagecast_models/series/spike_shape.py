"""The three shapes of spike that Calzarossa et al. tell apart."""

from pagecast_models.core.arrays import Floats

MIN_SPIKES = 3  # to name a shape
DIP = 0.15  # of the first step's size


def shape_of(course: Floats) -> str:
    """`course` has the sizes of a spike's second, third and fourth steps, over its first's."""
    second, third, fourth = course
    if second > 1:
        return "fronting"
    return "split" if max(third, fourth) > max(second, 0) + DIP else "tailing"
