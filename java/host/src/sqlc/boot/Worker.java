package sqlc.boot;

import java.util.Arrays;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.LockSupport;

/** The thread at the far end of one channel. All of a user's code runs on such threads. */
public final class Worker extends Thread {
    /**
     * More than four times any usual stack, so that glibc gives it to no other kind of thread afterwards.
     *
     * <p>HotSpot leaves a thread's guard zone unreadable when the thread ends. If a native thread and then a smaller
     * Java thread reuse the stack, the zone comes to lie a page higher. The next worker would meet that page above its
     * own zone, and the process would die of SIGSEGV where a StackOverflowError is due.
     */
    private static final long STACK_BYTES = 33 << 20;
    private static final long EXIT_POLL_NANOS = 50_000_000;
    /** A constant, so that it can be sent when the heap is full. */
    private static final String ENDED = "its thread in the JVM has ended, probably for an OutOfMemoryError";
    private static final Map<Long, Worker> RUNNING = new ConcurrentHashMap<>();

    public final long channel;
    /** Set when sqlc no longer waits for the calls under way. */
    public volatile boolean isCancelled;
    private final Runnable conversation;

    private Worker(long channel, Runnable conversation) {
        super(null, null, "sqlc-" + channel, STACK_BYTES);
        this.channel = channel;
        this.conversation = conversation;
    }

    static void start(long channel, ClassLoader flink) throws ReflectiveOperationException {
        Object conversation = flink.loadClass("sqlc.host.Conversation").getConstructor().newInstance();
        Worker worker = new Worker(channel, (Runnable) conversation);
        worker.setDaemon(true);
        worker.start();
    }

    @SuppressWarnings({"deprecation", "removal"})
    static void cancel(long channel, boolean byForce) {
        Worker worker = RUNNING.get(channel);
        if (worker != null) {
            worker.isCancelled = true;
            worker.interrupt();
            if (byForce && Runtime.version().feature() < 20) {
                worker.stop();
            }
        }
    }

    /**
     * A shutdown hook. sqlc never shuts the JVM down, so a function has called System.exit, which would end the whole
     * process once the hooks return. This one never does, and fails each call that is stuck there.
     */
    static void preventExit() {
        while (true) {
            for (Worker worker : RUNNING.values()) {
                if (Arrays.stream(worker.getStackTrace()).anyMatch(at -> at.getClassName().equals("java.lang.Shutdown"))) {
                    Bridge.hangUp(worker.channel, "it called System.exit");
                    RUNNING.remove(worker.channel);
                }
            }
            LockSupport.parkNanos(EXIT_POLL_NANOS);
        }
    }

    @Override
    public void run() {
        String reason = ENDED;
        try {
            RUNNING.put(channel, this);
            conversation.run();
        } finally {
            Bridge.hangUp(channel, reason);
            RUNNING.remove(channel);
        }
    }
}
