package dev.ratelimit.testing;

import static org.awaitility.Awaitility.await;

import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.logging.Level;
import java.util.stream.Stream;
import org.openqa.selenium.By;
import org.openqa.selenium.OutputType;
import org.openqa.selenium.WebDriverException;
import org.openqa.selenium.WebElement;
import org.openqa.selenium.chrome.ChromeDriver;
import org.openqa.selenium.chrome.ChromeDriverService;
import org.openqa.selenium.chrome.ChromeOptions;
import org.openqa.selenium.logging.LogEntry;
import org.openqa.selenium.logging.LogType;

/** A headless Chromium from the PATH, used as a person would: by what the page says. Each step waits for the page. */
public final class Browser implements AutoCloseable {

    private final ChromeDriver driver;

    public Browser(String... flags) {
        ChromeOptions options = new ChromeOptions()
                .setBinary(onPath("chromium", "chromium-browser", "google-chrome"))
                .addArguments("--headless", "--disable-gpu", "--disable-quic", "--disable-dev-shm-usage")
                .addArguments("--disable-background-networking", "--disable-component-update", "--disable-sync")
                .addArguments("--no-first-run", "--no-proxy-server", "--lang=en-US", "--window-size=1280,1000")
                .addArguments(flags);
        if ("root".equals(System.getProperty("user.name"))) {
            // Chromium's sandbox does not start as root.
            options.addArguments("--no-sandbox");
        }
        options.setCapability("goog:loggingPrefs", Map.of(LogType.BROWSER, "ALL"));
        // With the driver named, Selenium downloads nothing.
        driver = new ChromeDriver(
                new ChromeDriverService.Builder()
                        .usingDriverExecutable(onPath("chromedriver"))
                        .build(),
                options);
    }

    public ChromeDriver driver() {
        return driver;
    }

    /** Loads the page anew, even if only the fragment differs. */
    public Browser open(String url) {
        driver.get("about:blank");
        driver.get(url);
        return this;
    }

    /** Presses the button, link or label with this text or {@code aria-label}, in the open dialog if there is one. */
    public Browser click(String name) {
        String named = "[normalize-space()='%1$s' or @aria-label='%1$s']".formatted(name);
        return eventually(() -> find("*[self::button or self::a or self::label or self::summary]" + named)
                .click());
    }

    /** Replaces what the field with this label holds. */
    public Browser type(String label, CharSequence... keys) {
        return eventually(() -> {
            WebElement field = field(label);
            field.clear();
            field.sendKeys(keys);
        });
    }

    /** Picks the option with this value in the list with this label. */
    public Browser choose(String label, String value) {
        return eventually(() -> field(label)
                .findElement(By.cssSelector("[value='" + value + "']"))
                .click());
    }

    public WebElement field(String label) {
        return find("*[@id=//label[normalize-space()='%1$s']/@for or @aria-label='%1$s']".formatted(label));
    }

    /** The visible text of the first element that a CSS selector finds, with single spaces between its words. */
    public String text(String selector) {
        return driver.findElement(By.cssSelector(selector)).getText().replaceAll("\\s+", " ");
    }

    public Browser waitFor(String text) {
        return waitFor("body", text);
    }

    public Browser waitFor(String selector, String text) {
        return eventually(() -> {
            String shown = text(selector);
            if (!shown.contains(text)) {
                throw new AssertionError(selector + " lacks '" + text + "' in: " + shown);
            }
        });
    }

    /** Repeats a step or an assertion until it succeeds, and fails with its last failure. */
    public Browser eventually(Runnable step) {
        await().pollInSameThread()
                .pollDelay(Duration.ZERO)
                .pollInterval(Duration.ofMillis(100))
                .atMost(Duration.ofSeconds(30))
                .untilAsserted(() -> {
                    try {
                        step.run();
                    } catch (WebDriverException notYet) {
                        throw new AssertionError(notYet.getRawMessage(), notYet);
                    }
                });
        return this;
    }

    /** The console's errors since the last call. Failed requests and breaches of the page's policy are among them. */
    public List<String> errors() {
        return driver.manage().logs().get(LogType.BROWSER).getAll().stream()
                .filter(entry -> entry.getLevel().equals(Level.SEVERE))
                .map(LogEntry::getMessage)
                .toList();
    }

    public Browser resize(int width, int height) {
        driver.executeCdpCommand(
                "Emulation.setDeviceMetricsOverride",
                Map.of("width", width, "height", height, "deviceScaleFactor", 1, "mobile", false));
        return this;
    }

    public Browser dark(boolean dark) {
        Map<String, String> scheme = Map.of("name", "prefers-color-scheme", "value", dark ? "dark" : "light");
        driver.executeCdpCommand("Emulation.setEmulatedMedia", Map.of("features", List.of(scheme)));
        return this;
    }

    /** Saves {@code target/screenshots/NAME.png}. */
    public Browser screenshot(String name) {
        try {
            Path folder = Files.createDirectories(Path.of("target", "screenshots"));
            Files.write(folder.resolve(name + ".png"), driver.getScreenshotAs(OutputType.BYTES));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return this;
    }

    @Override
    public void close() {
        driver.quit();
    }

    private WebElement find(String step) {
        boolean inDialog = !driver.findElements(By.cssSelector("dialog[open]")).isEmpty();
        return driver.findElement(By.xpath((inDialog ? "//dialog[@open]//" : "//") + step));
    }

    private static File onPath(String... names) {
        return Stream.of(names)
                .flatMap(name -> Stream.of(
                                System.getenv().getOrDefault("PATH", "").split(File.pathSeparator))
                        .map(dir -> new File(dir, name)))
                .filter(File::canExecute)
                .findFirst()
                .orElseThrow(() -> new IllegalStateException(
                        "The browser tests need " + names[0] + " on the PATH. scripts/test installs it."));
    }
}
