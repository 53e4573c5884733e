package io.verbs4j.internal.base;

import java.lang.ref.SoftReference;
import org.jspecify.annotations.Nullable;

/**
 * Makes a shortage of stack or heap show at the start of an operation, where nothing has changed yet, and not half-way
 * through. Each method either throws the JVM's own error or returns with the room that it names.
 */
public final class Headroom {
    /** With frames of at least 128 bytes, 24 KiB. */
    private static final int DEEP_FRAMES = 192;

    private static final int RESERVE_BYTES = 512 << 10;

    /** Always false, which the compiler cannot know. */
    @SuppressWarnings("FieldCanBeFinal")
    private static boolean never;

    private static volatile SoftReference<byte @Nullable []> reserve = new SoftReference<>(null);

    private Headroom() {}

    /**
     * Requires 4 KiB of stack, at almost no cost: enough for a post, or for a poll and the start of its handler.
     *
     * <p>The unused variables give this method an interpreter frame of more than a page. HotSpot's compilers drop them,
     * but compiled code must be able to fall back to the interpreter at the branch. So any method that this one is
     * inlined into checks for the whole frame on entry.
     */
    @SuppressWarnings({"UnusedVariable", "MultiVariableDeclaration"})
    public static void requireStack() {
        long aa, ab, ac, ad, ae, af, ag, ah, ai, aj, ak, al, am, an, ao, ap, aq, ar, as, at, au, av, aw, ax;
        long ay, az, a0, ba, bb, bc, bd, be, bf, bg, bh, bi, bj, bk, bl, bm, bn, bo, bp, bq, br, bs, bt, bu;
        long bv, bw, bx, by, bz, b0, ca, cb, cc, cd, ce, cf, cg, ch, ci, cj, ck, cl, cm, cn, co, cp, cq, cr;
        long cs, ct, cu, cv, cw, cx, cy, cz, c0, da, db, dc, dd, de, df, dg, dh, di, dj, dk, dl, dm, dn, dp;
        long dq, dr, ds, dt, du, dv, dw, dx, dy, dz, d0, ea, eb, ec, ed, ee, ef, eg, eh, ei, ej, ek, el, em;
        long en, eo, ep, eq, er, es, et, eu, ev, ew, ex, ey, ez, e0, fa, fb, fc, fd, fe, ff, fg, fh, fi, fj;
        long fk, fl, fm, fn, fo, fp, fq, fr, fs, ft, fu, fv, fw, fx, fy, fz, f0, ga, gb, gc, gd, ge, gf, gg;
        long gh, gi, gj, gk, gl, gm, gn, go, gp, gq, gr, gs, gt, gu, gv, gw, gx, gy, gz, g0, ha, hb, hc, hd;
        long he, hf, hg, hh, hi, hj, hk, hl, hm, hn, ho, hp, hq, hr, hs, ht, hu, hv, hw, hx, hy, hz, h0, ja;
        long jb, jc, jd, je, jf, jg, jh, ji, jj, jk, jl, jm, jn, jo, jp, jq, jr, js, jt, ju, jv, jw, jx, jy;
        long jz, j0, ka, kb, kc, kd, ke, kf, kg, kh, ki, kj, kk, kl, km, kn, ko, kp, kq, kr, ks, kt, ku, kv;
        if (never) {
            throw new AssertionError();
        }
    }

    /** Requires 24 KiB of stack, which takes a microsecond or two: enough for a control call. */
    public static void requireDeepStack() {
        require(DEEP_FRAMES);
    }

    /** Requires 8 KiB of stack: enough for native code that calls back into Java. A control call's own room covers it. */
    public static void requireUpcallStack() {
        require(DEEP_FRAMES / 3);
    }

    private static void require(int frames) {
        if (descend(frames, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1) == 0) {
            throw new AssertionError();
        }
    }

    /** Each value is needed after the inner call, so compiled code too must keep it on the stack. */
    private static long descend(
            int frames,
            long a,
            long b,
            long c,
            long d,
            long e,
            long f,
            long g,
            long h,
            long i,
            long j,
            long k,
            long l,
            long m,
            long n) {
        if (frames == 0) {
            return 1;
        }
        long below = descend(frames - 1, b, c, d, e, f, g, h, i, j, k, l, m, n, a);
        return ((((((below * a + b) * c + d) * e + f) * g + h) * i + j) * k + l) * m + n;
    }

    /**
     * Requires a softly held reserve of heap. The JVM frees that before it throws {@link OutOfMemoryError}, so the
     * operation that follows can finish on it, unless other threads take the room first.
     */
    public static void requireHeap() {
        if (reserve.get() == null) {
            reserve = new SoftReference<>(new byte[RESERVE_BYTES]);
        }
    }
}
