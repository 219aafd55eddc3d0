package dev.ballast.cli;

@picocli.CommandLine.Command(name = "replay", hidden = true)
final class ReplayCommand {}
