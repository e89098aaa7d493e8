package dev.ratelimit.sample;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.test.AutoConfigureRateLimit;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.boot.webmvc.test.autoconfigure.AutoConfigureMockMvc;
import org.springframework.test.web.servlet.assertj.MockMvcTester;

@SpringBootTest
@AutoConfigureMockMvc
@AutoConfigureRateLimit
class ApiDocsTest {

    @Test
    void theDocsPageHasTheLimitsOfEachPlan(@Autowired MockMvcTester mvc) {
        assertThat(mvc.get().uri("/swagger-ui/index.html")).hasStatusOk();
        assertThat(mvc.get().uri("/v3/api-docs"))
                .bodyJson()
                .extractingPath("$.paths['/api/search'].get.description")
                .asString()
                .contains("| `search` | free, trial | 2/s, 1000/d |", "| `search` | paid, pro | 10/s |");
    }
}
