package com.example.library;

import jakarta.persistence.Entity;
import jakarta.persistence.Id;
import java.util.UUID;

@Entity
class Book {

    @Id
    private UUID id = UUID.randomUUID();

    private String title;

    protected Book() {}

    Book(String title) {
        this.title = title;
    }

    String title() {
        return title;
    }
}
