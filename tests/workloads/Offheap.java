import java.io.IOException;
import java.lang.reflect.Field;
import java.nio.ByteBuffer;
import java.nio.MappedByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.zip.DataFormatException;
import java.util.zip.Deflater;
import java.util.zip.Inflater;
import sun.misc.Unsafe;

/** Takes native memory in the ways that NMT misses or miscounts. Its argument is a file to map. */
public class Offheap {
    static final int MIB = 1 << 20;
    static final int INFLATERS = 4000;
    static final List<Object> kept = new ArrayList<>();

    static void checkpoint(String name) throws IOException {
        System.out.println(name);
        System.in.read();
    }

    static byte[] compressed() {
        byte[] packed = new byte[4096];
        Deflater deflater = new Deflater();
        deflater.setInput(new byte[64 * 1024]);
        deflater.finish();
        int length = deflater.deflate(packed);
        deflater.end();
        return Arrays.copyOf(packed, length);
    }

    static void keepDirectBuffers() {
        for (int i = 0; i < 64; i++) {
            kept.add(ByteBuffer.allocateDirect(MIB));
        }
    }

    static void keepUntouched() throws ReflectiveOperationException {
        Field field = Unsafe.class.getDeclaredField("theUnsafe");
        field.setAccessible(true);
        ((Unsafe) field.get(null)).allocateMemory(64 * MIB);
    }

    static void keepMapped(Path file) throws IOException {
        try (FileChannel channel = FileChannel.open(file)) {
            MappedByteBuffer buffer = channel.map(FileChannel.MapMode.READ_ONLY, 0, Files.size(file));
            kept.add(buffer.load());
        }
    }

    public static void main(String[] arguments) throws Exception {
        byte[] packed = compressed();
        checkpoint("ready");
        keepDirectBuffers();
        keepUntouched();
        keepMapped(Path.of(arguments[0]));
        for (int i = 0; i < INFLATERS; i++) {
            kept.add(MyCodec.decode(packed));
            if (i % 2 == 0 && Boolean.getBoolean("slowly")) {
                Thread.sleep(1);
            }
        }
        checkpoint("done");
    }
}

class MyCodec {
    static final byte[] plain = new byte[48 * 1024];

    /** It stops short of the end, so zlib keeps its window, and never calls end(). */
    static Inflater decode(byte[] packed) throws DataFormatException {
        Inflater inflater = new Inflater();
        inflater.setInput(packed);
        inflater.inflate(plain);
        return inflater;
    }
}
