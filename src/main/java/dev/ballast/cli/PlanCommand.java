package dev.ballast.cli;

@picocli.CommandLine.Command(name = "plan", hidden = true)
final class PlanCommand {}
