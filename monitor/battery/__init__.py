"""The permutation battery. Pure: features, labels and a seed go in, p-values come out."""
