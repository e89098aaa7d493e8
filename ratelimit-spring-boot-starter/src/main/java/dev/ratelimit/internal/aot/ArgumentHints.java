package dev.ratelimit.internal.aot;

import dev.ratelimit.internal.aspect.Declarations;
import java.lang.reflect.Type;
import java.util.stream.Stream;
import org.springframework.aot.hint.BindingReflectionHintsRegistrar;
import org.springframework.beans.factory.aot.BeanFactoryInitializationAotContribution;
import org.springframework.beans.factory.aot.BeanFactoryInitializationAotProcessor;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;

/** Keeps the properties of limited methods' arguments, which a key such as {@code #order.customer} reads. */
final class ArgumentHints implements BeanFactoryInitializationAotProcessor {

    @Override
    public BeanFactoryInitializationAotContribution processAheadOfTime(ConfigurableListableBeanFactory beans) {
        Type[] arguments = beans.getBeanProvider(Declarations.class).stream()
                .flatMap(declarations -> {
                    declarations.scanAll(beans);
                    return declarations.limitedMethods();
                })
                .flatMap(method -> Stream.of(method.getGenericParameterTypes()))
                .toArray(Type[]::new);
        return (generation, code) -> new BindingReflectionHintsRegistrar()
                .registerReflectionHints(generation.getRuntimeHints().reflection(), arguments);
    }
}
