package dev.ballast.platform.waiting;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ballast.platform.Refusal;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.springframework.http.HttpStatus;
import org.springframework.http.ResponseEntity;
import org.springframework.test.web.servlet.assertj.MockMvcTester;
import org.springframework.test.web.servlet.assertj.MvcTestResult;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.context.request.async.DeferredResult;
import org.springframework.web.servlet.mvc.method.annotation.RequestMappingHandlerAdapter;

class ReadyRepliesTest {
    private final DeferredResult<List<Integer>> body = new DeferredResult<>();
    private final DeferredResult<ResponseEntity<String>> entity = new DeferredResult<>();
    private final MockMvcTester server = MockMvcTester.of(List.of(new Routes()), builder -> {
        var mvc = builder.build();
        var beans = mvc.getDispatcherServlet().getWebApplicationContext();
        new ReadyReplies().postProcessAfterInitialization(beans.getBean(RequestMappingHandlerAdapter.class), "adapter");
        return mvc;
    });

    /** Not static, which keeps the servers of other tests from finding it. */
    @RestController
    class Routes {
        @GetMapping("/body")
        DeferredResult<List<Integer>> body() {
            return body;
        }

        @GetMapping("/entity")
        DeferredResult<ResponseEntity<String>> entity() {
            return entity;
        }
    }

    @Test
    void anAnswerThatIsReadyIsSentWithoutSuspending() {
        body.setResult(List.of(1, 2));
        entity.setResult(ResponseEntity.status(HttpStatus.ACCEPTED).body("text"));

        assertThat(get("/body")).hasBodyTextEqualTo("[1,2]").request().hasAsyncStarted(false);
        assertThat(get("/entity")).hasStatus(HttpStatus.ACCEPTED).hasBodyTextEqualTo("text");
    }

    @Test
    void aRefusalThatIsReadyIsThrown() {
        Refusal refusal = Refusal.conflict("no");
        body.setErrorResult(refusal);

        assertThat(get("/body")).failure().hasCause(refusal);
    }

    @Test
    void aPollThatMustWaitIsSuspended() {
        assertThat(get("/body")).request().hasAsyncStarted(true);
    }

    private MvcTestResult get(String path) {
        return server.get().uri(path).asyncExchange();
    }
}
