from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from faces import RAISE, face

import brow_lib
from brow_lib.core.points import LANDMARKS_68, TEN_POINTS
from brow_lib.core.verdicts import MOSTLY_UNJUDGED, SURE, UNSURE, Verdict, pooled
from brow_lib.io.packed_tracks import read_packed
from brow_lib.tool.actions.measuring import measure
from brow_lib.tool.actions.viewing import UNCLEAR, UNSEEN, limits
from brow_lib.tool.evaluation.cross_validation import RECUTS
from brow_lib.tool.study.findings import FROM_TRAINING
from brow_lib.tool.verdicts.channels import TIERS, WHOLE_FACE
from brow_lib.tool.verdicts.model_files import save_model
from brow_lib.tool.verdicts.movements import HIDDEN, NEAR_TALK, POOR_TRACKING, POOR_VIEW, TALKING, UNCLEAR_VIEW
from brow_lib.tool.verdicts.wholeface import NO_ACTION, STILL, UNFAMILIAR, UNKNOWN_KIND, WholeFaceModel

SLIGHT = "1_dg_1"  # a clip whose face moves less than twice as far as a resting one


def judge(track, model=None):
    return (model or brow_lib.load_model()).judge(track, measure(track))


def judged_without_actions(track):
    return brow_lib.load_model().judge(track, measure(track, marked=[]))[0]


def probability(track):
    return judge(track)[0].p_spontaneous


def talking(track):
    """The jaw opens four times a second."""
    points = track.points.copy()
    jaw = [track.names.index(name) for name in ("lower_lip_inner", "lower_lip", "chin")]
    points[:, jaw, 1] += 5 * (1 - np.cos(2 * np.pi * 4 * track.times))[:, None]
    return replace(track, points=points)


@pytest.fixture(scope="module")
def real_tracks(corpus):
    return {row.recording: read_packed(Path(row.path)) for row in corpus[::100].itertuples()}


@pytest.mark.parametrize("tier", TIERS)
def test_the_shipped_model_was_trained_on_these_tracks_by_this_code(corpus, real_tracks, tier):
    """Run `make model` if this fails."""
    machine = brow_lib.load_model().heads[tier].machine
    described = WholeFaceModel.describe(corpus, real_tracks, 1, tier).values()
    rows = [
        row
        for recording in described
        if recording.movements
        for row, movement in zip(machine.standardise(recording.measures), recording.movements, strict=True)
        if not movement.doubt
    ]
    assert len(rows) > 5
    assert max(np.abs(machine.vectors - row).max(axis=1).min() for row in rows) < 0.1


@pytest.mark.parametrize(
    ("cut", "balanced_accuracy", "auc"),
    [
        ("as cut", 0.693, 0.771),
        ("1 s of rest in front", 0.692, 0.772),
        ("1 s held at the end", 0.694, 0.772),
        ("within 15 s of rest", 0.681, 0.765),
    ],
)
def test_the_shipped_model_is_as_accurate_as_documented(cut, balanced_accuracy, auc):
    """The aims are 0.71 and 0.78 under every cut; see docs/verdicts.md."""
    measured = brow_lib.load_model().cards[WHOLE_FACE]["cuts"][cut]
    assert measured["balanced_accuracy"] >= balanced_accuracy
    assert measured["auc"] >= auc


def test_the_shipped_models_verdicts_can_be_trusted_under_every_cut():
    card = brow_lib.load_model().cards[WHOLE_FACE]
    assert set(card["cuts"]) > set(RECUTS)
    assert card["contradicted"] <= 0.01
    for cut in card["cuts"].values():
        assert cut["calibration_error"] <= 0.05
        assert cut["coverage"] >= 0.3
        assert cut["verdict_accuracy"] >= 0.8


@pytest.mark.parametrize("cut", RECUTS)
def test_the_cut_is_not_seen(real_tracks, cut):
    changes = [abs(probability(RECUTS[cut](track)) - probability(track)) for track in real_tracks.values()]
    assert np.nanmedian(changes) < 0.02
    assert np.isfinite(changes).sum() > 8


@pytest.mark.parametrize(("level", "reason"), [(UNCLEAR, UNCLEAR_VIEW), (UNSEEN, POOR_VIEW)])
def test_footage_in_which_talk_can_be_missed_gets_no_verdict(real_tracks, level, reason):
    track = next(track for track in real_tracks.values() if not judge(track)[0].reason)
    just_beyond = np.full(len(track), limits()[level]["speech"]["detail"] - 0.002, np.float32)
    verdict, _ = judge(replace(track, signals={**track.signals, "detail": just_beyond}))
    assert verdict.reason == reason
    assert np.isnan(verdict.p_spontaneous) == (level == UNSEEN)


def test_side_size_place_and_roll_of_the_head_are_not_seen(real_tracks):
    for track in real_tracks.values():
        turn = 2 * np.exp(0.3j * np.sin(3 * track.times))[:, None]
        moved = (track.points @ (1, 1j)) * turn + 50 * track.times[:, None]
        swaying = replace(track, points=np.stack([moved.real, moved.imag], axis=2), depth=2 * track.depth)
        for other in (track.mirrored(), swaying):
            assert probability(other) == pytest.approx(probability(track), abs=0.01, nan_ok=True)


def test_fewer_points_get_a_model_of_their_own(real_tracks):
    track = next(iter(real_tracks.values()))
    models = [judge(own)[0].model for own in (track, track.only(LANDMARKS_68), track.only(TEN_POINTS))]
    assert models == list(TIERS)


def test_where_nothing_is_known_there_is_no_probability(real_tracks):
    lost = face([RAISE]).points.copy()
    lost[:20] = lost[70:] = np.nan
    real = next(track for track in real_tracks.values() if np.isfinite(probability(track)))
    for reason, track in [
        (STILL, face()),
        (STILL, real[:1]),
        (POOR_TRACKING, replace(face(), points=lost)),
        (HIDDEN, replace(real, signals={**real.signals, "eyes_covered": np.full(len(real), 5.0)})),
        (TALKING, talking(face([RAISE], names=LANDMARKS_68))),
    ]:
        whole, events = judge(track)
        assert (whole.label, whole.reason) == ("undetermined", reason)
        assert np.isnan([own.p_spontaneous for own in (whole, *events)]).all()


def test_a_person_is_said_to_talk_only_where_speech_was_found(corpus):
    """The lips of this silent smile tremble nearly as much as in speech."""
    track = read_packed(Path(corpus.set_index("recording").loc["1_fs_2", "path"]))
    whole, _ = judge(track)
    assert "speech" not in set(measure(track).events["action"])
    assert (whole.label, whole.reason) == ("undetermined", NEAR_TALK)
    assert 0 < whole.p_spontaneous < 1


def test_an_unfamiliar_movement_gets_no_verdict():
    twitches = [("left raise", 0.4, (1, 1.05, 3, 3.1)), ("right smile", 0.4, (1.2, 1.25, 3, 3.1))]
    assert judge(face(twitches))[0].reason == UNFAMILIAR


def test_motion_without_an_action_keeps_its_probability_but_gets_no_verdict(real_tracks):
    judged = {name: track for name, track in real_tracks.items() if not judge(track)[0].reason}
    del judged[SLIGHT]
    assert len(judged) >= 5
    for track in judged.values():
        whole = judged_without_actions(track)
        assert whole.reason == NO_ACTION
        assert whole.p_spontaneous == pytest.approx(probability(track))


def test_slight_motion_counts_only_with_an_action(real_tracks):
    assert not judge(real_tracks[SLIGHT])[0].reason
    whole = judged_without_actions(real_tracks[SLIGHT])
    assert whole.reason == STILL
    assert np.isnan(whole.p_spontaneous)


def test_lips_that_only_part_get_no_verdict(real_tracks):
    track = next(track for track in real_tracks.values() if not judge(track)[0].reason)
    parting = [replace(mark, action="AU25") for mark in measure(track).marks[:1]]
    whole, [event] = brow_lib.load_model().judge(track, measure(track, marked=parting))
    assert whole.reason == event.reason == NO_ACTION


def test_a_model_judges_only_the_kinds_of_movement_that_it_learned_from(tmp_path):
    rng, rows, tracks = np.random.default_rng(0), [], {}
    for number in range(16):
        label, size = (("posed", 0.14), ("spontaneous", 0.07))[number % 2]
        tracks[str(number)] = face([("raise", size * rng.uniform(0.9, 1.1), RAISE[2])], 3, seed=number)
        rows.append((str(number), str(number // 4), label))
    clips = pd.DataFrame(rows, columns=["recording", "subject", "label"])
    save_model(WholeFaceModel.fit(clips, WholeFaceModel.describe(clips, tracks, 1)), tmp_path / "raises.npz")
    model = brow_lib.load_model(tmp_path / "raises.npz")
    raised, smiled = (judge(face([(kind, 0.14, RAISE[2])], 3, seed=99), model)[0] for kind in ("raise", "smile"))
    assert raised.label == "posed"
    assert smiled.reason == UNKNOWN_KIND.format("smile")
    assert np.isnan(smiled.p_spontaneous)


def test_the_model_knows_its_own_training_clips(corpus, smile_clip, tmp_path):
    result = brow_lib.analyze([corpus.set_index("recording")["path"]["6_fs_1"], smile_clip], tmp_path, jobs=1)
    assert [FROM_TRAINING in message for message in result.recordings["message"].fillna("")] == [True, False]
    assert "The model learned from 1 of the recordings here" in (tmp_path / "report.html").read_text()


def test_a_recording_gets_no_verdict_if_most_of_its_movements_got_none():
    sure, unsure, talk = Verdict(0.95), Verdict(0.6, UNSURE), Verdict(np.nan, TALKING)
    weights = np.array([9.0, 1, 1])
    assert pooled([sure, sure, talk], weights).label == "spontaneous"
    assert pooled([sure, unsure, talk], weights).reason == MOSTLY_UNJUDGED
    mostly_talk = pooled([sure, talk, talk], weights)
    assert mostly_talk.reason == TALKING
    assert np.isnan(mostly_talk.p_spontaneous)


def test_a_model_trained_on_talking_people_judges_them():
    rng, rows, tracks = np.random.default_rng(0), [], {}
    for number in range(17):
        label, size = (("posed", 0.14), ("spontaneous", 0.07))[number % 2]
        raised = face([("raise", size * rng.uniform(0.9, 1.1), RAISE[2])], 3, names=LANDMARKS_68, seed=number)
        tracks[str(number)] = talking(raised)
        rows.append((str(number), str(number // 4), label))
    clips = pd.DataFrame(rows[:16], columns=["recording", "subject", "label"])
    model = WholeFaceModel.fit(clips, WholeFaceModel.describe(clips, tracks, 1))
    assert judge(tracks["16"], model)[0].label == "posed"
    assert judge(tracks["16"])[0].reason == TALKING


def test_a_recording_agrees_with_its_events(real_tracks):
    for track in real_tracks.values():
        whole, events = judge(track)
        assert whole.reason or whole.label in [event.label for event in events]
        for verdict in (own for own in (whole, *events) if own.reason in ("", UNSURE)):
            assert (verdict.label == "undetermined") == (1 - SURE < verdict.p_spontaneous < SURE)


@pytest.mark.parametrize("seconds", [11.9, 12.1, 60])
def test_a_movement_is_judged_alike_at_every_length(seconds):
    whole, events = judge(face([("raise", 0.1, np.add(RAISE[2], start)) for start in (2, 7)], seconds, noise=0))
    alone = probability(face([RAISE], noise=0))
    assert [own.p_spontaneous for own in (whole, *events)] == pytest.approx([alone] * 5, abs=0.01)


def test_how_long_an_expression_is_held_and_how_it_ends_are_not_seen():
    endings = [(1.6, 1.8), (2.2, 3.5), (6, 6.2), (20, 21)]
    found = [probability(face([("raise", 0.1, (1.0, 1.4, *ending))], 8, noise=0)) for ending in endings]
    assert np.ptp(found) < 0.03


def test_a_raise_that_follows_the_release_of_another_is_judged_as_a_raise():
    _, events = judge(face([("raise", 0.1, (1, 1.4, 5, 5.4)), ("raise", 0.1, (5.9, 6.3, 7, 7.4))], 12, noise=0))
    assert len(events) == 4
    assert np.ptp([event.p_spontaneous for event in events]) < 0.03


def test_a_large_movement_outweighs_a_small_one():
    whole, events = judge(face([("raise", 0.16, (1, 1.2, 2, 2.4)), ("raise", 0.06, (6, 6.8, 7.5, 8))], 10, noise=0))
    large, small = events[0].p_spontaneous, events[-1].p_spontaneous
    assert 0 < (whole.p_spontaneous - large) / (small - large) < 0.3
