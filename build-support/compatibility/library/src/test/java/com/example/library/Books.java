package com.example.library;

import java.util.List;
import java.util.UUID;
import org.springframework.data.jpa.repository.JpaRepository;

interface Books extends JpaRepository<Book, UUID> {

    List<Book> findByTitle(String title);
}
