"""From spectra to candidate directions."""
