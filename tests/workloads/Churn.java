import java.io.IOException;
import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.lang.reflect.Field;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.function.IntUnaryOperator;
import sun.misc.Unsafe;

/**
 * Keeps the collector and the compilers busy: it defines classes, runs them hot and drops them, so
 * that each one's code and metadata take an earlier one's addresses. Class GenN allocates N words.
 */
public class Churn {
    static final int FIRST = 10000;
    static final int MIB = 1 << 20;
    static final byte[][] heap = new byte[64 * 16][];
    static Unsafe unsafe;
    static volatile int classes;
    static volatile boolean paused = true;

    static class Loader extends ClassLoader {
        Class<?> define(byte[] bytes) {
            return defineClass(null, bytes, 0, bytes.length);
        }
    }

    public static void take(int size) {
        unsafe.freeMemory(unsafe.allocateMemory(size));
    }

    static IntUnaryOperator generate(String template, int number) throws Exception {
        byte[] bytes = template.replace("Gen00000", "Gen" + number).getBytes(StandardCharsets.ISO_8859_1);
        var constructor = new Loader().define(bytes).getDeclaredConstructor(int.class);
        constructor.setAccessible(true);
        return (IntUnaryOperator) constructor.newInstance(number);
    }

    static void fill(int slot) {
        byte[] block = new byte[MIB / 16];
        Arrays.fill(block, (byte) slot);
        heap[slot] = block;
    }

    static void runOneClass(String template) throws Exception {
        int number = FIRST + classes % (9 * FIRST);
        IntUnaryOperator operator = generate(template, number);
        for (int i = 0; i < 4000; i++) {
            if (operator.applyAsInt(i) != i + number) {
                throw new IllegalStateException("wrong result");
            }
        }
        int slot = classes % heap.length;
        if (heap[slot][slot] != (byte) slot) {
            throw new IllegalStateException("wrong data");
        }
        fill(slot);
        if (++classes % 10 == 0) {
            System.gc();
        }
    }

    static void work(String template) {
        try {
            while (true) {
                Thread.sleep(paused ? 20 : 5);
                if (!paused) {
                    runOneClass(template);
                }
            }
        } catch (Throwable failure) {
            failure.printStackTrace();
            Runtime.getRuntime().halt(1);
        }
    }

    static long collections() {
        long count = 0;
        for (GarbageCollectorMXBean collector : ManagementFactory.getGarbageCollectorMXBeans()) {
            count += collector.getCollectionCount();
        }
        return count;
    }

    static String template() throws IOException {
        try (var stream = Churn.class.getResourceAsStream("Gen00000.class")) {
            return new String(stream.readAllBytes(), StandardCharsets.ISO_8859_1);
        }
    }

    /** The first line of input starts the work. Each is answered with the work done so far. */
    public static void main(String[] arguments) throws Exception {
        Field field = Unsafe.class.getDeclaredField("theUnsafe");
        field.setAccessible(true);
        unsafe = (Unsafe) field.get(null);
        for (int slot = 0; slot < heap.length; slot++) {
            fill(slot);
        }
        String template = template();
        Thread worker = new Thread(() -> work(template));
        worker.setDaemon(true);
        worker.start();
        System.out.println("ready");
        while (System.in.read() >= 0) {
            paused = false;
            long unloaded = ManagementFactory.getClassLoadingMXBean().getUnloadedClassCount();
            long compiling = ManagementFactory.getCompilationMXBean().getTotalCompilationTime();
            System.out.println("done " + unloaded + " " + collections() + " " + compiling);
        }
    }
}

class Gen00000 implements IntUnaryOperator {
    final int number;

    Gen00000(int number) {
        this.number = number;
    }

    @Override
    public int applyAsInt(int value) {
        if (value % 100 == 0) {
            Churn.take(8 * number);
        }
        return value + number;
    }
}
