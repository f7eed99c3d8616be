"""Makes a pretrained model folder, for `newsvec train`. Only this package needs torch."""
