/**
 * What the demo and the tests share: a mock cluster whose pods are real pooler processes, and short
 * ways to apply and await a resource. None of it ships in an image.
 */
@NullMarked
package dev.pgweir.operator.support;

import org.jspecify.annotations.NullMarked;
