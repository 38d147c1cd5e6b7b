"""The conventional estimators that Asano, Asoh and Nakadai compare with (their appendix C), and SRP-PHAT."""
