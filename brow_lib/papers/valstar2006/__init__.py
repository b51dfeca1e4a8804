"""Valstar, Pantic, Ambadar and Cohn (2006): posed or spontaneous, from the timing of brow actions.

=======  =========  ==============  =================================================================
Section  Equations  Module          From what, to what
=======  =========  ==============  =================================================================
2                   `registration`  A track, to eight points without the head's motion
3        1-4        `features`      Those points, to 144 features a frame
3                   `detector`      Features, to AU1, AU2 and AU4 and each frame's phase
3                   `training`      Coded frames, to that detector and its adaptive threshold
3                   `stills`        Coded stills, which stand in for FACS-coded video, to detectors
3                   `segments`      Each frame's phase, to a table of temporal segments
4        5-15       `parameters`    A segment, to its 62 mid-level parameters
5, 7                `classifiers`   Parameters, to each segment's probability of being spontaneous
5        16         `fusion`        A clip's segments, to one verdict
7                   `published`     The paper's own figures
=======  =========  ==============  =================================================================

Lengths are in eye distances of the standard face, y runs down, and there are 25 frames a second. Gentle Boost and the
RVM are in `brow_lib.learn`, and the paper's point detector and trackers in `brow_lib.tracking.classic`.
"""
