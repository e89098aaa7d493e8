package com.example.library;

import static org.mockito.Mockito.when;
import static org.springframework.test.web.servlet.request.MockMvcRequestBuilders.get;
import static org.springframework.test.web.servlet.request.MockMvcRequestBuilders.post;
import static org.springframework.test.web.servlet.result.MockMvcResultMatchers.content;
import static org.springframework.test.web.servlet.result.MockMvcResultMatchers.status;

import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.webmvc.test.autoconfigure.WebMvcTest;
import org.springframework.http.MediaType;
import org.springframework.security.test.context.support.WithMockUser;
import org.springframework.test.context.bean.override.mockito.MockitoBean;
import org.springframework.test.web.servlet.MockMvc;
import org.springframework.test.web.servlet.setup.MockMvcBuilders;

@WebMvcTest(Desk.class)
class DeskTest {

    @MockitoBean
    private Books books;

    @MockitoBean
    private Covers covers;

    @Test
    @WithMockUser
    void showsACover(@Autowired MockMvc mvc) throws Exception {
        when(covers.find("1")).thenReturn("one.png");

        mvc.perform(get("/covers/1")).andExpect(content().string("one.png"));
    }

    @Test
    void takesADonationWithNoContext() throws Exception {
        MockMvcBuilders.standaloneSetup(new Desk(books, covers))
                .build()
                .perform(post("/books").contentType(MediaType.APPLICATION_JSON).content("{\"title\":\"Emma\"}"))
                .andExpect(status().isOk());
    }
}
