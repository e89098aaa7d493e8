package dev.ratelimit.compatibility;

import static org.springframework.security.test.web.servlet.request.SecurityMockMvcRequestPostProcessors.user;
import static org.springframework.test.web.servlet.request.MockMvcRequestBuilders.get;
import static org.springframework.test.web.servlet.result.MockMvcResultMatchers.status;

import dev.ratelimit.autoconfigure.RateLimitAutoConfiguration;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.autoconfigure.ImportAutoConfiguration;
import org.springframework.boot.test.autoconfigure.web.servlet.WebMvcTest;
import org.springframework.security.test.context.support.WithMockUser;
import org.springframework.test.context.ContextConfiguration;
import org.springframework.test.web.servlet.MockMvc;

@WebMvcTest(properties = {"ratelimit.rules.user.path=/filtered", "ratelimit.rules.user.limit=1/h"})
@ContextConfiguration(classes = Shop.Pages.class)
@ImportAutoConfiguration(RateLimitAutoConfiguration.class)
@WithMockUser
class SliceTest {

    @Autowired
    private MockMvc mvc;

    @Test
    void pathRuleCountsEachMockUserApart() throws Exception {
        mvc.perform(get("/filtered")).andExpect(status().isOk());
        mvc.perform(get("/filtered")).andExpect(status().isTooManyRequests());
        mvc.perform(get("/filtered").with(user("bob"))).andExpect(status().isOk());
    }

    @Test
    void annotationRefuses() throws Exception {
        mvc.perform(get("/annotated?ids=1,2,3")).andExpect(status().isOk());
        mvc.perform(get("/annotated?ids=1")).andExpect(status().isTooManyRequests());
    }
}
