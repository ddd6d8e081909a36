import java.io.IOException;
import java.lang.reflect.Field;
import sun.misc.Unsafe;

/**
 * Allocates along one call path until the JIT has compiled and inlined it, and a last time with a
 * deoptimised frame on the stack. It prints that path as Java itself sees it.
 */
public class Frames {
    static final int CALLS = 20000;
    static final long SIZE = 776;
    static Unsafe unsafe;
    static StackTraceElement[] trace;
    static String classToLoad = "Frames";
    static Shape shape = new Shape();

    static class Shape {
        void draw(int turn) throws Exception {
            inner(turn);
        }
    }

    /** Loading it undoes the compiled code that took Shape for the only class of its kind. */
    static class Circle extends Shape {
        @Override
        void draw(int turn) {}
    }

    static long size() throws Exception {
        trace = new Throwable().getStackTrace();
        Class.forName(classToLoad);
        return SIZE;
    }

    static void leaf() throws Exception {
        unsafe.freeMemory(unsafe.allocateMemory(size()));
    }

    static void inner(int turn) throws Exception {
        if (turn < 0) {
            throw new IllegalArgumentException("a line table with a long step: " + turn + shape);
        }
        // Steps of more than seven lines are stored in another form,
        // so this comment
        // is as long
        // as it takes
        // for the table
        // to need one.
        leaf();
    }

    static synchronized void outer(int turn) throws Exception {
        shape.draw(turn);
    }

    static void checkpoint(String name) throws IOException {
        System.out.println(name);
        System.in.read();
    }

    public static void main(String[] arguments) throws Exception {
        Field field = Unsafe.class.getDeclaredField("theUnsafe");
        field.setAccessible(true);
        unsafe = (Unsafe) field.get(null);
        unsafe.freeMemory(unsafe.allocateMemory(size()));
        checkpoint("ready");
        for (int turn = 1; turn <= CALLS; turn++) {
            if (turn == CALLS) {
                checkpoint("hot");
                classToLoad = "Frames$Circle";
            }
            outer(turn);
            if (turn % 100 == 0) {
                Thread.sleep(1);
            }
        }
        System.out.println("done " + CALLS + " " + SIZE);
        StringBuilder path = new StringBuilder();
        for (int i = 1; i < trace.length; i++) {
            path.append(trace[i].getClassName()).append('.').append(trace[i].getMethodName());
            path.append(':').append(trace[i].getLineNumber()).append(' ');
        }
        checkpoint(path.toString());
    }
}
