package dev.ballast.roster.rules.members;

import dev.ballast.platform.Refusal;
import dev.ballast.platform.Words;
import dev.ballast.roster.rules.RosterData;
import dev.ballast.roster.rules.RosterSettings;
import dev.ballast.roster.rules.Steering;

/** The reasons for which a roster turns an applicant away. */
public final class Admission {
    private Admission() {}

    public static void checkOpen(Steering steering) {
        if (steering.closed()) {
            throw Refusal.conflict("the run was closed for good; POST to the roster's /reopen to start another")
                    .with("closed", true);
        }
    }

    /** Whether this is a request that was granted before. */
    public static boolean repeats(Applicant applicant, Member before) {
        String incarnation = applicant.incarnation();
        if (incarnation != null && applicant.protocol().staysInTouch()) {
            if (before.superseded().contains(incarnation)) {
                throw before.supersededRefusal(incarnation);
            }
            // Or a registration that was delayed on its way would bring back a process that has exited.
            if (before.runsAs(incarnation) && before.hasEnded()) {
                throw Refusal.conflict(
                        "incarnation '%s' of member %s has ended as %s; register with a new incarnation",
                        incarnation, before.name(), before.state());
            }
        }
        return before.present()
                && before.runsAs(incarnation)
                && before.registration().equals(applicant.registration());
    }

    /** A member may size a roster anew for another run, but not overrule its peers, a fresh declaration or a resize. */
    public static RosterSettings agreedSettings(
            Applicant applicant, RosterSettings proposed, RosterData data, boolean alone) {
        RosterSettings settings = data.settings();
        if (proposed.equals(settings) || !settings.declared()) {
            return proposed;
        }
        if (data.phase().steering().earlierShapes().contains(proposed.shape())) {
            return settings;
        }
        if (!(alone && data.phase().arrivals() > 0) && !proposed.shape().equals(settings.shape())) {
            throw Refusal.conflict(
                    "member %s expects %s, but the roster is %s; give all members the same sizes, or change the roster with a PUT",
                    applicant.name(), proposed.shape(), settings.shape());
        }
        return alone ? proposed : settings;
    }

    public static void checkPlace(Applicant applicant, RosterSettings settings) {
        Registration asked = applicant.registration();
        int places = settings.most(asked.role());
        if (!settings.declared()) {
            return;
        }
        if (places == 0) {
            throw Refusal.invalid(
                    "role is %s, but the roster is %s; declare it with %ss",
                    asked.role(), settings.shape(), asked.role().noun());
        }
        if (!asked.fitsIn(places)) {
            throw Refusal.invalid(
                    "%s is %d, which is out of range: the roster has %s, numbered from 0",
                    applicant.indexSource(),
                    asked.wanted(),
                    Words.count(places, asked.role().noun()));
        }
    }

    public static void checkAgainst(Applicant applicant, Member other) {
        Registration asked = applicant.registration();
        Registration held = other.registration();
        if (!applicant.protocol().getClass().equals(other.protocol().getClass())) {
            throw Refusal.conflict(
                    "a %s cannot share a roster with a %s, and %s is here; use another job id, or close the roster",
                    applicant.protocol().noun(asked.role()), other.protocol().noun(held.role()), other.name());
        }
        for (Claim ours : asked.claims()) {
            for (Claim theirs : held.claims()) {
                if (ours.contradicts(theirs)) {
                    throw Refusal.conflict(
                            "%s is '%s' here but '%s' for member %s; give all members the same value, in the same order%s",
                            ours.variable(), ours.excerpt(), theirs.excerpt(), other.name(), ifGone(other));
                }
            }
        }
        if (asked.wanted() != null
                && asked.role() == held.role()
                && asked.wanted().equals(held.wanted())) {
            throw Refusal.conflict(
                    "%s is %d, which member %s has asked for too; give each an index of its own%s",
                    applicant.indexSource(), asked.wanted(), other.name(), ifGone(other));
        }
        if (asked.collidesWith(held)) {
            throw Refusal.conflict(
                    "%s is %s, which is the endpoint of member %s; give each a port of its own%s",
                    applicant.endpointSource(), asked.endpoint(), other.name(), ifGone(other));
        }
    }

    private static String ifGone(Member other) {
        return ". If " + other.name() + " is gone, delete it or let its lease run out";
    }
}
