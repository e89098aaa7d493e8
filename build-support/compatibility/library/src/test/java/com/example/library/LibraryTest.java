package com.example.library;

import static org.assertj.core.api.Assertions.assertThat;
import static org.springframework.security.test.web.servlet.request.SecurityMockMvcRequestBuilders.formLogin;
import static org.springframework.security.test.web.servlet.request.SecurityMockMvcRequestPostProcessors.csrf;
import static org.springframework.security.test.web.servlet.response.SecurityMockMvcResultMatchers.authenticated;
import static org.springframework.security.test.web.servlet.response.SecurityMockMvcResultMatchers.unauthenticated;
import static org.springframework.test.web.servlet.request.MockMvcRequestBuilders.get;
import static org.springframework.test.web.servlet.request.MockMvcRequestBuilders.post;
import static org.springframework.test.web.servlet.result.MockMvcResultMatchers.content;
import static org.springframework.test.web.servlet.result.MockMvcResultMatchers.status;

import org.awaitility.Awaitility;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.boot.webmvc.test.autoconfigure.AutoConfigureMockMvc;
import org.springframework.cache.CacheManager;
import org.springframework.cache.concurrent.ConcurrentMapCacheManager;
import org.springframework.http.MediaType;
import org.springframework.security.test.context.support.WithMockUser;
import org.springframework.test.web.servlet.MockMvc;

/** The application's own tests. Like the two slices beside them, they know nothing of the starter. */
@SpringBootTest
@AutoConfigureMockMvc
class LibraryTest {

    @Autowired
    private MockMvc mvc;

    @Test
    void readersLogIn() throws Exception {
        mvc.perform(get("/books")).andExpect(status().isFound());
        mvc.perform(formLogin().user("ann").password("wrong")).andExpect(unauthenticated());
        mvc.perform(formLogin().user("ann").password("secret")).andExpect(authenticated());
    }

    @Test
    @WithMockUser
    void aDonatedBookIsListed() throws Exception {
        mvc.perform(post("/books")
                        .with(csrf())
                        .contentType(MediaType.APPLICATION_JSON)
                        .content("{\"title\":\"\"}"))
                .andExpect(status().isBadRequest());
        mvc.perform(post("/books")
                        .with(csrf())
                        .contentType(MediaType.APPLICATION_JSON)
                        .content("{\"title\":\"Emma\"}"))
                .andExpect(status().isOk());
        mvc.perform(get("/books")).andExpect(content().json("[\"Emma\"]"));
    }

    @Test
    void aCoverIsLookedUpOnce(@Autowired Covers covers, @Autowired CacheManager caches) {
        assertThat(covers.find("1")).isEqualTo(covers.find("1"));
        assertThat(caches).isInstanceOf(ConcurrentMapCacheManager.class);
    }

    @Test
    void remindersGoOut(@Autowired Reminders.Mailer mailer) {
        Awaitility.await().until(() -> mailer.sent() > 0);
    }
}
