package dev.ratelimit.internal.store.proxy;

import dev.ratelimit.internal.model.BucketSpec;
import dev.ratelimit.internal.model.Limit;
import dev.ratelimit.internal.store.Bucket4jBuckets;
import dev.ratelimit.internal.store.Charge;
import dev.ratelimit.internal.store.Reading;
import io.github.bucket4j.BucketState;
import io.github.bucket4j.TokensInheritanceStrategy;
import io.github.bucket4j.distributed.proxy.AsyncCommandExecutor;
import io.github.bucket4j.distributed.proxy.CommandExecutor;
import io.github.bucket4j.distributed.proxy.ProxyManager;
import io.github.bucket4j.distributed.proxy.optimization.Optimization;
import io.github.bucket4j.distributed.proxy.optimization.OptimizationListener;
import io.github.bucket4j.distributed.proxy.optimization.Optimizations;
import io.github.bucket4j.distributed.remote.CommandResult;
import io.github.bucket4j.distributed.remote.MultiResult;
import io.github.bucket4j.distributed.remote.RemoteCommand;
import io.github.bucket4j.distributed.remote.RemoteVerboseResult;
import io.github.bucket4j.distributed.remote.commands.AddTokensCommand;
import io.github.bucket4j.distributed.remote.commands.ConsumeIgnoringRateLimitsCommand;
import io.github.bucket4j.distributed.remote.commands.CreateInitialStateAndExecuteCommand;
import io.github.bucket4j.distributed.remote.commands.GetAvailableTokensCommand;
import io.github.bucket4j.distributed.remote.commands.MultiCommand;
import io.github.bucket4j.distributed.remote.commands.ReplaceConfigurationCommand;
import io.github.bucket4j.distributed.remote.commands.TryConsumeCommand;
import io.github.bucket4j.distributed.remote.commands.VerboseCommand;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * One key, driven by Bucket4j's stock commands, which every backend understands. It sends them itself because the
 * bucket interface cannot change a limit and charge in one step. Concurrent calls are batched.
 */
final class RemoteBucket {

    // Above every real capacity, so that moving to it and back keeps what was spent.
    private static final long DETOUR_CAPACITY = 2 * Limit.LARGEST_COUNT;

    private final CommandExecutor executor;

    RemoteBucket(ProxyManager<String> manager, String key, BucketSpec spec) {
        Capture capture = new Capture();
        manager.builder().withOptimization(capture).build(key, () -> Bucket4jBuckets.configuration(spec));
        executor = Optimizations.batching().apply(Objects.requireNonNull(capture.executor));
    }

    Reading take(Charge charge) {
        if (charge.tokens() == 0) {
            return peek(charge);
        }
        RemoteVerboseResult<Boolean> result = create(charge, TryConsumeCommand.create(charge.tokens()));
        boolean taken = result.getValue();
        if (Bucket4jBuckets.isUnder(charge.spec().limit(), result.getState().getState())) {
            return reading(charge, result, taken);
        }
        // Bucket4j judged by the stored limit, which is no longer the rule's.
        if (spent(result) + (taken ? 0 : charge.tokens())
                <= charge.spec().limit().capacity()) {
            return adopt(charge, taken);
        }
        return reading(charge, taken ? create(charge, new AddTokensCommand(charge.tokens())) : result, false);
    }

    Reading peek(Charge charge) {
        long capacity = charge.spec().limit().capacity();
        CommandResult<RemoteVerboseResult<Long>> result =
                executor.execute(VerboseCommand.from(new GetAvailableTokensCommand()));
        return result.isBucketNotFound()
                ? new Reading(Reading.Status.FITS, capacity, 0, 0)
                : reading(
                        charge,
                        result.getData(),
                        charge.tokens() == 0 || spent(result.getData()) + charge.tokens() <= capacity);
    }

    Reading adjust(Charge charge) {
        RemoteCommand<?> command = charge.tokens() < 0
                ? new AddTokensCommand(-charge.tokens())
                : new ConsumeIgnoringRateLimitsCommand(charge.tokens());
        return reading(charge, create(charge, command), true);
    }

    /** Moves to the charge's limit, in one step that is right whatever limit is stored by then. */
    private Reading adopt(Charge charge, boolean taken) {
        BucketSpec spec = charge.spec();
        List<RemoteCommand<?>> steps = new ArrayList<>(List.of(
                new ReplaceConfigurationCommand(
                        Bucket4jBuckets.configuration(spec, DETOUR_CAPACITY), TokensInheritanceStrategy.ADDITIVE),
                new ConsumeIgnoringRateLimitsCommand(
                        DETOUR_CAPACITY - spec.limit().capacity()),
                new ReplaceConfigurationCommand(Bucket4jBuckets.configuration(spec), TokensInheritanceStrategy.AS_IS)));
        if (!taken) {
            steps.add(TryConsumeCommand.create(charge.tokens()));
        }
        RemoteVerboseResult<MultiResult> result = create(charge, new MultiCommand(steps));
        Object last = result.getValue().getResults().get(steps.size() - 1).getData();
        return reading(charge, result, taken || Boolean.TRUE.equals(last));
    }

    private <T> RemoteVerboseResult<T> create(Charge charge, RemoteCommand<T> command) {
        return executor.execute(new CreateInitialStateAndExecuteCommand<>(
                        Bucket4jBuckets.configuration(charge.spec()), VerboseCommand.from(command)))
                .getData();
    }

    private static long spent(RemoteVerboseResult<?> result) {
        return Bucket4jBuckets.spent(result.getState().getState());
    }

    private static Reading reading(Charge charge, RemoteVerboseResult<?> result, boolean fits) {
        BucketState state = result.getState().getState();
        long now = result.getOperationTimeNanos() / Bucket4jBuckets.NANOS_PER_MILLI;
        long capacity = charge.spec().limit().capacity();
        return new Reading(
                fits ? Reading.Status.FITS : Reading.Status.EXHAUSTED,
                Math.max(0, capacity - spent(result)),
                fits ? 0 : Math.max(1, Bucket4jBuckets.millisUntilSpent(capacity - charge.tokens(), state, now)),
                Bucket4jBuckets.millisUntilSpent(0, state, now));
    }

    /** An optimization is the one place where Bucket4j hands out a key's executor. */
    private static final class Capture implements Optimization {
        @Nullable
        CommandExecutor executor;

        @Override
        public Optimization withListener(OptimizationListener listener) {
            return this;
        }

        @Override
        public CommandExecutor apply(CommandExecutor original) {
            executor = original;
            return original;
        }

        @Override
        public AsyncCommandExecutor apply(AsyncCommandExecutor original) {
            return original;
        }
    }
}
