/* The registry of classifiers. The first is the default. */
CBL_CLASSIFY_METHOD(cascade)
CBL_CLASSIFY_METHOD(svm)
CBL_CLASSIFY_METHOD(elm)
CBL_CLASSIFY_METHOD(dffn)
CBL_CLASSIFY_METHOD(cnn2d)
