package com.example.library;

import org.springframework.boot.autoconfigure.SpringBootApplication;

/** Adopting the starter added three annotations and the {@code ratelimit} block in application.yml. */
@SpringBootApplication
class Library {}
