package dev.ballast.cli;

@picocli.CommandLine.Command(name = "bind", hidden = true)
final class BindCommand {}
