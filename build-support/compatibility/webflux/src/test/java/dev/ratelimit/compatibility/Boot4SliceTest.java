package dev.ratelimit.compatibility;

import org.springframework.boot.webflux.test.autoconfigure.WebFluxTest;

@WebFluxTest
class Boot4SliceTest extends Slice {}
