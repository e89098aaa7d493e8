package dev.ratelimit.sample;

import dev.ratelimit.annotation.RateLimited;
import java.util.List;
import java.util.Locale;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;

/** Everything here is under the path rule {@code api}, which applies the plan of the caller's organisation. */
@RestController
@RequestMapping("/api")
class BookController {

    private static final List<Book> BOOKS = List.of(
            new Book(1, "Middlemarch", "George Eliot"),
            new Book(2, "Moby-Dick", "Herman Melville"),
            new Book(3, "Persuasion", "Jane Austen"));

    private final Carrier carrier;

    record Book(int id, String title, String author) {}

    BookController(Carrier carrier) {
        this.carrier = carrier;
    }

    @GetMapping("/books")
    List<Book> books() {
        return BOOKS;
    }

    @GetMapping("/search")
    @RateLimited("search")
    List<Book> search(@RequestParam(defaultValue = "") String q) {
        String wanted = q.toLowerCase(Locale.ROOT);
        return BOOKS.stream()
                .filter(book -> book.title().toLowerCase(Locale.ROOT).contains(wanted))
                .toList();
    }

    @GetMapping("/export")
    @RateLimited(value = "export", limit = "100/h", cost = "#ids.size()")
    List<Book> export(@RequestParam List<Integer> ids) {
        return BOOKS.stream().filter(book -> ids.contains(book.id())).toList();
    }

    /** The pause stands for slow work, of which each customer may have only so much running. */
    @GetMapping("/export/all")
    @RateLimited("full-export")
    List<Book> exportAll() throws InterruptedException {
        Thread.sleep(2000);
        return BOOKS;
    }

    @GetMapping("/shipping")
    Carrier.Quote shipping(@RequestParam(defaultValue = "1") int books) {
        return carrier.quote(books);
    }
}
