package dev.ballast.roster.paddle;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ballast.platform.Refusal;
import dev.ballast.roster.rules.generations.RoleView;
import dev.ballast.roster.rules.members.AddressWarnings;
import dev.ballast.roster.rules.members.Endpoint;
import dev.ballast.roster.rules.members.Role;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class EnvReaderTest {
    /** A second server's environment, changed by "NAME=value;NAME=value". A bare name unsets it. */
    private static Map<String, String> env(String changes) {
        Map<String, String> env = new HashMap<>(Map.of(
                "TRAINING_ROLE", "PSERVER",
                "PADDLE_PSERVERS_IP_PORT_LIST", "s0:1,s1:1",
                "PADDLE_TRAINERS_NUM", "3",
                "PADDLE_TRAINER_ENDPOINTS", "a:1,a:2,b:1",
                "POD_IP", "s1",
                "PADDLE_PORT", "1"));
        for (String change : changes.split(";", -1)) {
            String[] parts = change.split("=", 2);
            env.put(parts[0], parts.length == 2 ? parts[1] : null);
        }
        return env;
    }

    private static RoleView view(String changes, boolean collective) {
        return EnvReader.read(env(changes), collective).view();
    }

    @Test
    void aServerRanksAfterTheWorkers() {
        assertThat(view("", false))
                .isEqualTo(new RoleView(
                        Role.SERVER,
                        1,
                        4,
                        5,
                        3,
                        2,
                        0,
                        2,
                        false,
                        1,
                        "s1:1",
                        List.of("a:1", "a:2", "b:1"),
                        List.of("s0:1", "s1:1"),
                        List.of(),
                        List.of()));
    }

    @Test
    void aCollectiveMemberIsAWorkerWithNoServers() {
        assertThat(view("", true))
                .isEqualTo(new RoleView(
                        Role.WORKER,
                        0,
                        0,
                        3,
                        3,
                        0,
                        0,
                        2,
                        true,
                        1,
                        null,
                        List.of("a:1", "a:2", "b:1"),
                        List.of(),
                        List.of(),
                        List.of()));
    }

    @Test
    void listsWorkAsPeopleTypeThem() {
        RoleView view = view(
                "PADDLE_TRAINER_ENDPOINTS= [2001:db8::1]:1 ,[2001:db8::2]:1,\n[2001:DB8:0::1]:2,;PADDLE_PSERVERS_IP_PORT_LIST=s0:1 [2001:db8::9]:1;POD_IP=2001:db8:0::9",
                false);
        assertThat(view)
                .extracting(RoleView::index, RoleView::workerNum, RoleView::nodeNum)
                .containsExactly(1, 3, 2);
    }

    @Test
    void aWorkerNeedsNoListOfWorkers() {
        RoleView view = view("TRAINING_ROLE=TRAINER;PADDLE_TRAINER_ID=2;PADDLE_TRAINER_ENDPOINTS=", false);
        assertThat(view).extracting(RoleView::rank, RoleView::workerEndpoints).containsExactly(2, List.of());
    }

    @ParameterizedTest
    @CsvSource({"0, 0", "1, 1", "2, 2", "3, 0", "true, 0"})
    void glooIsOnOnlyForOneAndTwo(String value, int level) {
        assertThat(EnvReader.read(env("PADDLE_WITH_GLOO=" + value), false).gloo())
                .isEqualTo(level);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            false | TRAINING_ROLE=HETER                          | TRAINING_ROLE='HETER'
            false | PADDLE_TRAINERS_NUM;POD_IP                   | PADDLE_TRAINERS_NUM is not set; set it to the number of workers. POD_IP is not set
            false | PADDLE_TRAINERS_NUM=two                      | PADDLE_TRAINERS_NUM='two' is not a whole number
            false | PADDLE_TRAINERS_NUM=2                        | PADDLE_TRAINERS_NUM='2', but PADDLE_TRAINER_ENDPOINTS='a:1,a:2,b:1' lists 3
            false | TRAINING_ROLE=TRAINER;PADDLE_TRAINER_ID=-1   | PADDLE_TRAINER_ID='-1' is out of range
            true  | PADDLE_TRAINER_ID=3                          | PADDLE_TRAINER_ID='3' is out of range
            true  | PADDLE_TRAINER_ENDPOINTS=                    | PADDLE_TRAINER_ENDPOINTS='' makes 0 workers
            true  | PADDLE_TRAINER_ENDPOINTS=a:1,A:1             | PADDLE_TRAINER_ENDPOINTS='a:1,A:1' lists A:1 twice
            true  | PADDLE_TRAINER_ENDPOINTS=a:1,b               | PADDLE_TRAINER_ENDPOINTS holds 'b'
            true  | PADDLE_TRAINER_ENDPOINTS=2001:db8::1:80      | [IPv6]:port
            true  | PADDLE_TRAINER_ENDPOINTS=[1:2]:80            | holds '[1:2]:80'
            true  | PADDLE_TRAINER_ENDPOINTS=192.0.2.256:1       | holds '192.0.2.256:1'
            true  | PADDLE_TRAINING_ROLE=PSERVER                 | PADDLE_TRAINING_ROLE='PSERVER'
            false | PADDLE_PORT=65536                            | POD_IP:PADDLE_PORT holds 's1:65536'
            false | POD_IP=s2                                    | POD_IP='s2' with PADDLE_PORT='1' is not in PADDLE_PSERVERS_IP_PORT_LIST
            false | TRAINING_ROLE=HETER_TRAINER                  | HETER_DEVICE_TYPE (unset)
            """)
    void aFaultNamesItsVariableAndValue(boolean collective, String changes, String message) {
        assertThatThrownBy(() -> view(changes, collective))
                .isInstanceOf(Refusal.class)
                .hasMessageContaining(message);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            false | PADDLE_PSERVERS_IP_PORT_LIST;PADDLE_PSERVER_IPS=a | PADDLE_PSERVER_IPS='a' is obsolete, and Paddle's role maker ignores it; set PADDLE_PSERVERS_IP_PORT_LIST
            false | PADDLE_PSERVERS_IP_PORT_LIST                      | single process
            false | PADDLE_TRAINER_ENDPOINTS=a:1,b:1,localhost:1      | loopback at localhost:1 (PADDLE_TRAINER_ENDPOINTS)
            false | PADDLE_TRAINER_ENDPOINTS=a:1,b:1,0.1.68.146:1     | no peer can connect to 0.1.68.146:1
            false | PADDLE_TRAINER_ENDPOINTS=a:1,b:1,s0:1             | s0:1 is in both
            false | PADDLE_TRAINER_ENDPOINTS=a:1, b:1,c:1,            | set it to 'a:1,b:1,c:1'
            true  | PADDLE_CURRENT_ENDPOINT=b:1                       | item 0 of PADDLE_TRAINER_ENDPOINTS is a:1
            true  | PADDLE_TRAINERS_NUM=8                             | PADDLE_TRAINERS_NUM='8'
            """)
    void aWarningSaysWhatToSet(boolean collective, String changes, String warning) {
        assertThat(EnvReader.read(env(""), collective).warnings()).isEmpty();
        assertThat(EnvReader.read(env(changes), collective).warnings()).anyMatch(text -> text.contains(warning));
    }

    @Test
    void loopbackFromARemoteCallerIsWarnedOf() {
        Endpoint loopback = Endpoint.parse("test", "[::1]:1");
        assertThat(AddressWarnings.ofCaller(loopback, "127.0.0.1")).isEmpty();
        assertThat(AddressWarnings.ofCaller(loopback, "192.0.2.7"))
                .singleElement()
                .asString()
                .contains("192.0.2.7");
    }

    @Test
    void aShellReadsExportsBackUnchanged() throws IOException {
        String value = "it's $(echo no) `echo no` \\ \"x\"\n*";
        Process shell =
                new ProcessBuilder("sh", "-c", EnvWriter.exports(Map.of("V", value)) + "printf %s \"$V\"").start();
        assertThat(shell.getInputStream()).asString(UTF_8).isEqualTo(value);
    }
}
