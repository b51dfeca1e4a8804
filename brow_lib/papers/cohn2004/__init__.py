"""Cohn and Schmidt (2004): posed or spontaneous, from the timing of a smile.

=======  ================  ==============  ==========================================================
Section  Gives             Module          What it does
=======  ================  ==============  ==========================================================
2.2.1                      `screening`     Sets aside covered and turned faces
2.2.2    Equation 2.1      `radius`        The lip corner's radius, and its onset, peak and offset
2.2.2                      `smoothing`     T4253H
3.1      Fig. 3            `emg`           The muscle's onset against the visible one
3.2      Table 1, Fig. 4   `statistics`    t tests, regressions and Wilks' lambda
3.2      Tables 2 and 3    `discriminant`  Linear discriminant analysis, leaving one person out
3                          `published`     The paper's own figures
=======  ================  ==============  ==========================================================

Lengths are in widths of the mouth in the first frame, and times in seconds.
"""
