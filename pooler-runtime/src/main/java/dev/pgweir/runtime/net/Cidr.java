package dev.pgweir.runtime.net;

import io.netty.util.NetUtil;
import java.math.BigInteger;
import java.net.InetAddress;

/**
 * A range of IPv4 or IPv6 addresses. Parsing never asks DNS, and throws IllegalArgumentException.
 */
public record Cidr(BigInteger network, BigInteger mask, int bytes) {
  /** Reads {@code address/bits}, or one bare address. */
  public static Cidr parse(String text) {
    int slash = text.indexOf('/');
    byte[] address = literal(slash < 0 ? text : text.substring(0, slash));
    int width = address.length * Byte.SIZE;
    String digits = slash < 0 ? String.valueOf(width) : text.substring(slash + 1);
    int bits = digits.matches("\\d{1,3}") ? Integer.parseInt(digits) : Integer.MAX_VALUE;
    if (bits > width) {
      throw new IllegalArgumentException("invalid CIDR mask in \"" + text + "\"");
    }
    return of(
        address, BigInteger.ONE.shiftLeft(bits).subtract(BigInteger.ONE).shiftLeft(width - bits));
  }

  /** Reads an address and a mask such as 255.255.255.0. */
  public static Cidr parse(String address, String mask) {
    if (literal(address).length != literal(mask).length) {
      throw new IllegalArgumentException("the address and its mask are of different families");
    }
    return of(literal(address), new BigInteger(1, literal(mask)));
  }

  private static Cidr of(byte[] address, BigInteger mask) {
    return new Cidr(new BigInteger(1, address).and(mask), mask, address.length);
  }

  private static byte[] literal(String text) {
    byte[] address = NetUtil.createByteArrayFromIpAddressString(text);
    if (address == null) {
      throw new IllegalArgumentException("\"" + text + "\" is not an IP address");
    }
    return address;
  }

  public boolean contains(InetAddress address) {
    byte[] raw = address.getAddress();
    return raw.length == bytes && new BigInteger(1, raw).and(mask).equals(network);
  }
}
