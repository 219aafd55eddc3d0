package dev.ballast.federation.rules;

import java.time.Duration;
import java.util.Collection;
import java.util.List;

/** Ignores every effect. A simulation overrides those that it follows. */
public class QuietEffects implements Effects {
    @Override
    public void setDeadline(Duration term) {}

    @Override
    public void cancelDeadline() {}

    @Override
    public void watch(Collection<String> clients, Duration lease) {}

    @Override
    public void assigned(List<Assignment> assignments) {}

    @Override
    public void received(Receipt receipt) {}

    @Override
    public void dropped(int clients) {}

    @Override
    public void closed(RoundView round) {}

    @Override
    public void ended() {}

    @Override
    public void record(String type, String message) {}
}
