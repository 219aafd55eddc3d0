package dev.ballast.cli;

@picocli.CommandLine.Command(name = "devices", hidden = true)
final class DevicesCommand {}
