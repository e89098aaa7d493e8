package com.example.library;

import dev.ratelimit.annotation.RateLimited;
import jakarta.validation.Valid;
import jakarta.validation.constraints.NotBlank;
import java.util.List;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RestController;

@RestController
class Desk {

    private final Books books;
    private final Covers covers;

    record Donation(@NotBlank String title) {}

    Desk(Books books, Covers covers) {
        this.books = books;
        this.covers = covers;
    }

    @GetMapping("/hours")
    String hours() {
        return "9 to 5";
    }

    @GetMapping("/covers/{isbn}")
    String cover(@PathVariable String isbn) {
        return covers.find(isbn);
    }

    @GetMapping("/books")
    List<String> titles() {
        return books.findAll().stream().map(Book::title).toList();
    }

    @PostMapping("/books")
    @RateLimited(value = "donations", limit = "2/h")
    void donate(@Valid @RequestBody Donation donation) {
        books.save(new Book(donation.title()));
    }
}
