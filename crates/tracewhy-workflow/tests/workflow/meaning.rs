//! What the rules stop, even if the model would pass anything.

use tracewhy_workflow::model::{Change, ChangeKind, Verdict, Workflow};
use tracewhy_workflow::{Approvals, Entailment};

use crate::check::{CREDULOUS, ENTAILED, Scripted, compare_with, gate};

const NEUTRAL: Entailment = Entailment::Read {
    entailment: 0.1,
    contradiction: 0.1,
};

fn change(language: Option<&Scripted>, golden: &str, candidate: &str) -> Change {
    let mut changes = compare_with(
        language,
        &Workflow::chain([golden]),
        &Workflow::chain([candidate]),
    )
    .changes;
    assert_eq!(changes.len(), 1, "{golden} | {candidate}: {changes:?}");
    changes.remove(0)
}

/// Each line is a step, its rewording, and words of the reason.
#[track_caller]
fn check(verdict: Verdict, lines: &str) {
    for line in lines.lines() {
        let [golden, candidate, reason] = line.split(" | ").map(str::trim).collect::<Vec<_>>()[..]
        else {
            panic!("{line}")
        };
        let found = change(Some(&CREDULOUS), golden, candidate);
        assert!(
            found.verdict == verdict && found.reason.contains(reason),
            "{line}: {found:?}"
        );
        assert_eq!(
            found.kind == ChangeKind::Altered,
            verdict == Verdict::Changed,
            "{line}"
        );
    }
}

#[test]
fn a_changed_fact_is_altered() {
    check(
        Verdict::Changed,
        "Keep 3 copies | Keep 30 copies | the number
        Keep one copy | Keep two copies | the number
        Set the offset to 5 | Set the offset to -5 | the number
        Install release 2.10 | Install release 2.1 | the number
        Close ticket 12345678901234567891 | Close ticket 12345678901234567892 | identifier
        Sleep for 2 minutes | Sleep for 2 hours | the unit
        Limit it to 10 MB | Limit it to 10 Mb | the unit
        Pay $40 | Pay \u{20ac}40 | the unit
        Wipe the disk | Don't wipe the disk | negation
        Ship if it is signed | Ship unless it is signed | negation
        Alert if load > 4 | Alert if load >= 4 | operator
        Keep at least 4 nodes | Keep at most 4 nodes | operator
        Ship if tests and scans pass | Ship if tests or scans pass | operator
        Run `rm -r out` | Run `rm -R out` | code
        Run `rm -r out` | Run `rm -r out /` | code
        Copy it to /srv/a | Copy it to /srv/a/b | identifier
        Run rm -r . | Run rm -r .. | identifier
        Run helm upgrade in the chart folder | Run helm uninstall in the chart folder | command
        Restart the web-api pod | Restart the web-ui pod | name
        Follow plan A | Follow plan B | name
        Enable the lock | Disable the lock | opposite
        Lock the table | Unlock the table | opposite
        Raise the limit by 5 | Raise the limit to 5 | became
        Resize from 2 to 8 | Resize from 8 to 2 | changed places",
    );
}

#[test]
fn what_may_be_a_change_is_for_review() {
    check(
        Verdict::Review,
        "Delete the stale branches | Delete the branches | drops
        Restart the proxy | Reload the proxy | reload
        Delete the branches | Delete all the branches | adds
        Copy the source to the mirror | Copy the mirror to the source | changed places
        Do not touch the cache | Leave the cache alone for the time being | negation
        Send it to Omar for a check | Have somebody in the team look it over | name",
    );
}

#[test]
fn a_detail_that_the_model_overlooks_is_for_review() {
    check(
        Verdict::Review,
        "Delete the backup | Delete the backups | \u{201c}backup\u{201d} became
        Stop the idle server | Halt the idle servers | \u{201c}server\u{201d} became
        Delete the merged branches | Delete the merging branches | became
        Limit it to 100 Mbps | Limit it to 100 MBps | became
        Run git checkout Main | Run git checkout main | became
        Restart it in staging | Reboot it in production | environment
        Turn the alarm on | Turn the alarm | drops
        Scale the cluster | Scale up the cluster | adds
        You must take a backup | You should take a backup | became
        Retry within 5 minutes | Try again after 5 minutes | within 5 minutes
        Alert if (x or y) and z | Alert if x or (y and z) | punctuation
        Don't stop, delete the pod | Don't stop delete the pod | punctuation
        Back up the database, then drop the table | Drop the table, then back up the database | order",
    );
    check(Verdict::Changed, "rm -rf Build | rm -rf build | command");
    check(
        Verdict::Same,
        "Check that the job ran | Check the job ran | entails
        Put it in the queue | Put it into the queue | entails
        Stop it, and wait | Stop it and wait | entails
        Check the log, then stop the job | Inspect the log and halt the job | entails",
    );
}

#[test]
fn a_harmless_word_does_not_hide_a_harmful_one() {
    let inattentive = Scripted(|premise, _| {
        if premise.contains(' ') {
            ENTAILED
        } else {
            NEUTRAL
        }
    });
    let verdict = |candidate| {
        change(
            Some(&inattentive),
            "Delete logs on the staging host",
            candidate,
        )
        .verdict
    };
    assert_eq!(
        [
            "Remove logs on the staging client",
            "Remove backups on the staging host",
            "Remove logs on the staging machine"
        ]
        .map(verdict),
        [Verdict::Review, Verdict::Review, Verdict::Same]
    );
}

#[test]
fn another_spelling_of_a_fact_is_left_to_the_model() {
    check(
        Verdict::Same,
        "Sleep for 90 seconds | Pause for 1.5 min | entails
        Sleep for half an hour | Pause for 30 minutes | entails
        Keep 1,000 rows | Retain one thousand rows | entails
        Keep twenty-five rows | Retain 25 rows | entails
        Add 1 label | Attach a label | entails
        Alert if load > 4 | Warn if load is more than four | entails
        Do not wipe the disk | Never wipe the disk | entails
        Run `make all` | Execute make all | entails
        Renew the VPN key | Renew the virtual private network key | entails
        Check the pod's log | Inspect the log of the pod | entails",
    );
}

#[test]
fn a_rewording_passes_only_when_entailed_both_ways() {
    let verdict =
        |language: Option<&Scripted>| change(language, "Empty the bin", "Clear the bin").verdict;
    assert_eq!(verdict(Some(&CREDULOUS)), Verdict::Same);
    let doubters = [
        Scripted(|premise, _| {
            if premise.starts_with('E') {
                ENTAILED
            } else {
                NEUTRAL
            }
        }),
        Scripted(|premise, _| {
            if premise.starts_with('C') {
                ENTAILED
            } else {
                NEUTRAL
            }
        }),
        Scripted(|_, _| Entailment::TooLong),
        Scripted(|_, _| Entailment::UnknownLanguage),
    ];
    for language in doubters.iter().map(Some).chain([None]) {
        assert_eq!(verdict(language), Verdict::Review);
    }
}

#[test]
fn one_word_for_another_must_hold_by_itself_too() {
    let inattentive = Scripted(|premise, _| {
        if premise.contains(' ') {
            ENTAILED
        } else {
            NEUTRAL
        }
    });
    let verdict =
        |candidate| change(Some(&inattentive), "Check the nightly job", candidate).verdict;
    assert_eq!(
        ["Cancel the nightly job", "Inspect the nightly job"].map(verdict),
        [Verdict::Review, Verdict::Same]
    );
}

#[test]
fn an_edit_in_a_long_step_is_read_by_itself() {
    let inattentive = Scripted(|premise, _| {
        if premise.len() > 60 {
            ENTAILED
        } else {
            NEUTRAL
        }
    });
    let golden = "Open the console, look for the job that failed, read its output with care, and then rerun the job from where it broke";
    assert_eq!(
        change(
            Some(&inattentive),
            golden,
            &golden.replace("rerun", "erase")
        )
        .verdict,
        Verdict::Review
    );
}

#[test]
fn an_approval_holds_for_its_exact_texts_and_never_for_a_changed_fact() {
    let mut approvals = Approvals::default();
    approvals.approve(&change(None, "Empty the bin", "Clear the bin"));
    approvals.approve(&change(None, "Keep 3 bins", "Keep 4 bins"));
    let verdict = |golden: &str, candidate: &str| {
        let pair = [Workflow::chain([golden]), Workflow::chain([candidate])];
        gate(None, &approvals).compare(&[pair.each_ref()]).unwrap()[0].verdict
    };
    assert_eq!(verdict("Empty the bin", "Clear the bin"), Verdict::Same);
    assert_eq!(verdict("Clear the bin", "Empty the bin"), Verdict::Review);
    assert_eq!(verdict("Empty the bin", "Clear the bins"), Verdict::Review);
    assert_eq!(verdict("Keep 3 bins", "Keep 4 bins"), Verdict::Changed);
}
