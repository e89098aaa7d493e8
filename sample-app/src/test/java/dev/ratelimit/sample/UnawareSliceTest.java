package dev.ratelimit.sample;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.webmvc.test.autoconfigure.WebMvcTest;
import org.springframework.test.context.bean.override.mockito.MockitoBean;
import org.springframework.test.web.servlet.assertj.MockMvcTester;

/** A slice test as written before the starter was added. */
@WebMvcTest(BookController.class)
class UnawareSliceTest {

    @MockitoBean
    Carrier carrier;

    @Test
    void nothingIsLimited(@Autowired MockMvcTester mvc) {
        for (int i = 0; i < 100; i++) {
            assertThat(mvc.get().uri("/api/search")).hasStatusOk().doesNotContainHeader("X-RateLimit-Limit");
        }
    }
}
