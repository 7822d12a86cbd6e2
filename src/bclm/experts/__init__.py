"""Expert sets: each turns a crop and the current belief into Gaussian evidence."""
