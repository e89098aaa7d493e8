package com.example.library;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.data.jpa.test.autoconfigure.DataJpaTest;

@DataJpaTest
class BooksTest {

    @Test
    void findsByTitle(@Autowired Books books) {
        books.save(new Book("Emma"));

        assertThat(books.findByTitle("Emma")).hasSize(1);
    }
}
