package dev.ballast.binding.tools;

import dev.ballast.binding.topology.Vendor;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.Words;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** {@code npu-smi info -t topo} and {@code nvidia-smi topo -m}: a matrix of links, then columns of affinities. */
final class TopologyMatrix extends OutputReader {
    private static final String CPUS = "cpu affinity";
    private static final String NODES = "numa affinity";
    private static final List<String> NAMED = List.of(CPUS, NODES, "gpu numa id");

    private static final Pattern LABEL = Pattern.compile("^\\s*+(GPU|NPU|Phy-ID)(\\d{1,9})(?=\\s|$)");
    private static final Pattern PEER = Pattern.compile("[a-z][\\w:-]*\\d\\w?");
    private static final Pattern HEAD = Pattern.compile(
            "(?i)CPU +Affinity|NUMA +Affinity|GPU +NUMA +ID|\\S*\\d\\S*+|\\S++(?: [a-z]++(?!\\S)){0,4}");
    private static final Pattern CELL = Pattern.compile("\\S++");
    private static final int HALF_A_TAB = 4;

    private List<MatchResult> heads = List.of();
    private final Set<String> labels = new LinkedHashSet<>();
    private final Set<String> rows = new HashSet<>();

    TopologyMatrix(Statements found) {
        super(found);
    }

    /** rocm-smi prints matrices under the same labels. */
    @Override
    boolean recognises(Text text) {
        return text.lines().stream().anyMatch(TopologyMatrix::isHeader) && !text.has(RocmReport.MARK);
    }

    private static boolean isHeader(String line) {
        if (!LABEL.matcher(line).find()) {
            return false;
        }
        List<String> words = Text.words(line);
        return words.size() == 1
                || LABEL.matcher(words.get(1)).find()
                || words.stream().noneMatch(word -> word.equals("X") || Character.isDigit(word.charAt(0)));
    }

    @Override
    void read(String line) {
        Matcher label = LABEL.matcher(line);
        if (!label.find()) {
            return;
        }
        if (isHeader(line)) {
            readHeader(line);
        } else if (!heads.isEmpty()) {
            readRow(label.group(1), Integer.parseInt(label.group(2)), line);
        }
    }

    @Override
    void finish() {
        labels.removeAll(rows);
        if (!labels.isEmpty()) {
            found.notes.add("the topology table has no row for " + Words.list(labels));
        }
    }

    private void readHeader(String line) {
        heads = HEAD.matcher(line).results().toList();
        boolean hasCpus = heads.stream().anyMatch(head -> nameOf(head).equals(CPUS));
        for (MatchResult head : heads) {
            // A strange column beside the CPUs is harmless. In their place, it may be them under a new name.
            if (!hasCpus && !NAMED.contains(nameOf(head)) && !isPeer(nameOf(head))) {
                throw Refusal.malformed("'%.60s' is no column of a topology table", head.group());
            }
            if (LABEL.matcher(head.group()).find()) {
                labels.add(head.group());
            }
        }
    }

    private void readRow(String kind, int id, String line) {
        DeviceRow device = kind.equals("GPU")
                ? DeviceRow.ofGpu(Vendor.NVIDIA, id)
                : DeviceRow.ofChip(kind.equals("NPU") ? id : null, null);
        device.physical = kind.equals("Phy-ID") ? id : null;
        Map<String, String> cells = cells(line.replace(", ", ","));
        device.cpus = Text.list(cells.get(CPUS));
        device.nodes = Text.list(cells.get(NODES));
        if (!rows.add(kind + id)) {
            throw Refusal.malformed("%s%d has a second row; give one host's table at a time", kind, id);
        }
        found.placed.add(device);
    }

    /** A blank cell leaves no word behind, so the words of a short row have to be placed. */
    private Map<String, String> cells(String line) {
        List<MatchResult> words = CELL.matcher(line).results().toList();
        List<String> columns = heads.stream().map(TopologyMatrix::nameOf).toList();
        if (words.size() - 1 == columns.size()) {
            return zip(columns, words.subList(1, words.size()));
        }
        int peers = (int) columns.stream().takeWhile(TopologyMatrix::isPeer).count();
        int links = (int) words.stream()
                .skip(1)
                .limit(peers)
                .takeWhile(word -> !Character.isDigit(word.group().charAt(0)))
                .count();
        List<String> named = columns.subList(peers, columns.size());
        List<MatchResult> values = words.subList(1 + links, words.size());
        if (peers == 0
                || values.size() > named.size()
                || (links < peers && values.size() < named.size())
                || !NAMED.containsAll(named)) {
            throw Refusal.malformed("the row has %d cells under %d columns", words.size() - 1, columns.size());
        }
        if (!values.isEmpty()
                && values.size() < named.size()
                && startsBlank(line, words.get(links), values.get(0), peers)) {
            return zip(named.subList(named.size() - values.size(), named.size()), values);
        }
        return zip(named, values);
    }

    /** Whether the first named cell is blank, as the gap between the last link and the first value shows. */
    private boolean startsBlank(String line, MatchResult link, MatchResult value, int peers) {
        String gap = line.substring(link.end(), value.start());
        if (gap.contains("\t")) {
            return gap.indexOf('\t') != gap.lastIndexOf('\t');
        }
        if (gap.length() == 1 && value.group().matches("\\d+")) {
            throw Refusal.malformed(
                    "%s may be a CPU or a NUMA node, as a cell is blank and the spacing is lost; save the output as printed",
                    value.group());
        }
        int columnWidth = heads.get(peers).start() - heads.get(peers - 1).start();
        return value.start() - link.start() >= columnWidth + HALF_A_TAB;
    }

    private static Map<String, String> zip(List<String> columns, List<MatchResult> values) {
        Map<String, String> cells = new HashMap<>();
        for (int index = 0; index < values.size(); index++) {
            cells.put(columns.get(index), values.get(index).group());
        }
        return cells;
    }

    private static boolean isPeer(String column) {
        return PEER.matcher(column).matches() || column.equals("...");
    }

    private static String nameOf(MatchResult head) {
        return String.join(" ", Text.words(head.group())).toLowerCase(Locale.ROOT);
    }
}
