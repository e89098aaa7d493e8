package dev.ratelimit.internal.http;

import dev.ratelimit.internal.http.HandlerRoutes.Route;
import dev.ratelimit.internal.model.KeyPart;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.time.temporal.Temporal;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.core.DefaultParameterNameDiscoverer;
import org.springframework.core.MethodParameter;
import org.springframework.core.convert.ConversionException;
import org.springframework.core.convert.ConversionService;
import org.springframework.core.convert.TypeDescriptor;
import org.springframework.http.server.PathContainer;
import org.springframework.util.NumberUtils;
import org.springframework.util.StringUtils;
import org.springframework.util.function.SingletonSupplier;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.RequestHeader;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.util.pattern.PathPattern;

/** Reads the controllers' signatures, so that {@code 01} is {@code 1} for a {@code long} and not for a {@code String}. */
final class Spellings {

    // A converter to any other type may query a database, which a request that is still to be limited must not cause.
    private static final List<Class<?>> PLAIN =
            List.of(Number.class, UUID.class, Boolean.class, Enum.class, Temporal.class);
    private static final TypeDescriptor TEXT = TypeDescriptor.valueOf(String.class);
    private static final int LONGEST_PLAIN_SCALE = 100;

    private final Supplier<ConversionService> conversions;
    private final Supplier<Map<KeyPart.Source, List<Argument>>> arguments;

    /** A controller method's parameter, and the part of a request that fills it. */
    private record Argument(Route route, KeyPart from, TypeDescriptor type) {

        boolean isPlain() {
            return PLAIN.stream().anyMatch(plain -> plain.isAssignableFrom(type.getObjectType()));
        }

        boolean receives(KeyPart part, String text, String method, Supplier<@Nullable PathContainer> paths) {
            boolean inPath = part.source() == KeyPart.Source.PATH;
            PathContainer path = inPath || from.name().equalsIgnoreCase(part.name()) ? paths.get() : null;
            if (path == null || !route.takes(method, path)) {
                return false;
            } else if (!inPath) {
                return true;
            }
            // By value, since a rule's pattern may have another name for the variable.
            PathPattern.PathMatchInfo match = route.pattern().matchAndExtract(path);
            return match != null && text.equals(match.getUriVariables().get(from.name()));
        }
    }

    Spellings(HandlerRoutes routes, Supplier<ConversionService> conversions) {
        this.conversions = conversions;
        arguments = SingletonSupplier.of(() -> routes.all().stream()
                .flatMap(route -> Stream.of(route.handler().getMethodParameters())
                        .flatMap(parameter -> Stream.ofNullable(argument(route, parameter.clone()))))
                .filter(argument -> argument.isPlain() || argument.from().source() == KeyPart.Source.PATH)
                .collect(Collectors.groupingBy(argument -> argument.from().source())));
    }

    /**
     * One spelling for all that the handler takes for the same argument. It is the usual one, because stored buckets
     * and bans are named after it.
     *
     * @param path gives null if the request goes to no controller
     */
    String usual(KeyPart part, String text, String method, Supplier<@Nullable PathContainer> path) {
        Argument argument = find(part, text, method, path);
        if (argument != null && argument.isPlain()) {
            return converted(text, argument.type());
        }
        return part.source() != KeyPart.Source.PATH
                        || text.isEmpty()
                        || (argument != null && argument.type().getType() == String.class)
                ? text
                : ofUnknownType(text);
    }

    /** Such a path variable may well be parsed as a number or a UUID. */
    private static String ofUnknownType(String text) {
        try {
            if (StringUtils.countOccurrencesOf(text, "-") == 4) {
                return UUID.fromString(text.trim()).toString();
            }
            return Character.isLetter(text.charAt(0))
                    ? text
                    : NumberUtils.parseNumber(text, BigInteger.class).toString();
        } catch (IllegalArgumentException neither) {
            return text;
        }
    }

    private @Nullable Argument find(KeyPart part, String text, String method, Supplier<@Nullable PathContainer> paths) {
        Supplier<@Nullable PathContainer> path = SingletonSupplier.ofNullable(paths);
        try {
            for (Argument argument : arguments.get().getOrDefault(part.source(), List.of())) {
                if (argument.receives(part, text, method, path)) {
                    return argument;
                }
            }
        } catch (ClassCastException | StackOverflowError unreadable) {
            // Spring fails to read some paths that it matches, and the request will fail there too.
        }
        return null;
    }

    private String converted(String text, TypeDescriptor type) {
        try {
            Object value = conversions.get().convert(text, TEXT, type);
            if (value instanceof Number) {
                BigDecimal number = new BigDecimal(value.toString()).stripTrailingZeros();
                return Math.abs((long) number.scale()) > LONGEST_PLAIN_SCALE
                        ? number.toString()
                        : number.toPlainString();
            }
            return value == null ? text : String.valueOf(conversions.get().convert(value, type, TEXT));
        } catch (ConversionException | IllegalArgumentException | ArithmeticException notOfThatType) {
            return text;
        }
    }

    private static @Nullable Argument argument(Route route, MethodParameter parameter) {
        parameter.initParameterNameDiscovery(new DefaultParameterNameDiscoverer());
        PathVariable variable = parameter.getParameterAnnotation(PathVariable.class);
        RequestHeader header = parameter.getParameterAnnotation(RequestHeader.class);
        RequestParam param = parameter.getParameterAnnotation(RequestParam.class);
        KeyPart.Source source =
                variable != null ? KeyPart.Source.PATH : header != null ? KeyPart.Source.HEADER : KeyPart.Source.PARAM;
        String given =
                variable != null ? variable.name() : header != null ? header.name() : param != null ? param.name() : "";
        String name = given.isEmpty() ? parameter.getParameterName() : given;
        return name == null
                ? null
                : new Argument(route, new KeyPart(source, name), new TypeDescriptor(parameter.nestedIfOptional()));
    }
}
